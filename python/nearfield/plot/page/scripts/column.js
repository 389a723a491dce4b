// A dictionary-encoded column: `codes` has each row's index into `entries`.

import { getScaleColor, MISSING_COLOR } from "./colors.js";

export class Column {
  // `fields` are those of PageColumn in _page_columns.py. Entries from `validCount` on are missing
  // values. `bins.starts` has the first entry of each histogram bin.
  constructor(fields, palette) {
    Object.assign(this, fields, { palette });
  }

  getEntry(code) {
    return this.entries.at(code);
  }

  getCell(row) {
    return this.getEntry(this.codes[row]);
  }

  isMissing(code) {
    return code >= this.validCount;
  }

  // Returns the sort rank of each entry, or null if the entries are in sort order.
  getRanks() {
    return null;
  }

  // Returns the range of entries in the bins from `first` to `last`.
  getEntryRange(first, last = first) {
    return [this.bins.starts[first], this.bins.starts[last + 1] ?? this.validCount];
  }

  getBinColor(bin) {
    return getScaleColor(bin / Math.max(1, this.bins.starts.length - 1));
  }

  // Returns the color of an entry of a column that has no bins.
  getColor(code) {
    if (this.isMissing(code)) return MISSING_COLOR;
    return this.palette[(this.colors?.[code] ?? code) % this.palette.length];
  }

  getEntryColors() {
    const colors = new Uint32Array(this.entries.length).fill(MISSING_COLOR);
    if (!this.bins) {
      for (let code = 0; code < colors.length; code++) colors[code] = this.getColor(code);
    }
    for (const bin of this.bins?.starts.keys() ?? []) {
      colors.fill(this.getBinColor(bin), ...this.getEntryRange(bin));
    }
    return colors;
  }

  // Returns how many of the rows in `mask` have each entry. A null mask includes all rows.
  countEntries(mask = null) {
    const { codes } = this, counts = new Uint32Array(this.entries.length);
    for (let row = 0; row < codes.length; row++) counts[codes[row]] += mask ? mask[row] : 1;
    return counts;
  }

  // Converts a mask of entries to a mask of rows.
  expandMask(entryMask) {
    const { codes } = this, mask = new Uint8Array(codes.length);
    for (let row = 0; row < codes.length; row++) mask[row] = entryMask[codes[row]];
    return mask;
  }
}

// A column whose entries are the labels in order of first use, so that their colors never change.
// Entry 0 is the empty label.
export class LabelColumn extends Column {
  constructor(name, entries, rowCount, palette) {
    super({ name, entries, kind: "category", codes: new Uint32Array(rowCount) }, palette);
  }

  isMissing(code) {
    return code === 0;
  }

  getColor(code) {
    return code ? this.palette[(code - 1) % this.palette.length] : MISSING_COLOR;
  }

  getRanks() {
    const { entries } = this, ranks = new Uint32Array(entries.length);
    const { compare } = new Intl.Collator(undefined, { numeric: true });
    const order = [...entries.keys()].sort((a, b) => compare(entries[a], entries[b]));
    for (const [rank, code] of order.entries()) ranks[code] = rank;
    return ranks;
  }
}
