// A column of clusters, which the user can rename.

import { Column } from "./column.js";

const NUMBERED_TITLE = /^\d+(?:$|: )/;

export class ClusterLevel extends Column {
  // `fields` also has those of a level in _page_clusters.py.
  constructor(fields, palette) {
    super(fields, palette);
    this.titles = this.entries.joinRange(0, this.entries.length).split("\0");
    this.isNumbered = this.titles.every((title) => NUMBERED_TITLE.test(title));
    this.sizes = this.countEntries();
    this.newNames = new Map(); // by original title
    // The clusters by descending size.
    this.clusters = [...Array(this.validCount).keys()]
      .sort((a, b) => this.sizes[b] - this.sizes[a]);
  }

  // Returns the name without the number that makes a title unique.
  getName(code) {
    const title = this.titles[code];
    return this.newNames.get(title) ??
      (this.names?.[code] || (this.isNumbered && title.replace(NUMBERED_TITLE, "")) || title);
  }

  getEntry(code) {
    const title = this.titles[code], name = this.newNames.get(title);
    return name && this.isNumbered ? `${parseInt(title)}: ${name}` : name ?? title;
  }
}
