// The rows, columns and neighbors that the page contains.

import { ClusterLevel } from "./cluster-level.js";
import { parseColor } from "./colors.js";
import { Column } from "./column.js";
import { truncateText } from "./dom.js";
import { readIntegers, readManifest, StringList } from "./payload.js";

const MAP_NEIGHBOR_COUNT = 8;
const PREVIEW_COLUMN_COUNT = 4;

export class Dataset {
  static async load() {
    const manifest = await readManifest(), palette = manifest.palette.map(parseColor);
    const columns = await Promise.all(manifest.columns.map(async (item) => {
      const level = manifest.levels.find(({ column }) => column === item.name);
      const entries = await StringList.read(item.entries, item.entryCount);
      const fields = { ...item, ...level, entries, codes: readIntegers(item.codes) };
      return new (level ? ClusterLevel : Column)(fields, palette);
    }));
    return new Dataset(manifest, columns, palette);
  }

  constructor(manifest, columns, palette) {
    Object.assign(this, { manifest, columns, palette });
    this.x = readIntegers(manifest.x);
    this.y = readIntegers(manifest.y);
    this.rowCount = this.x.length;
    this.levels = manifest.levels.map(({ column }) => this.findColumn(column));
    this.defaultLevel = this.findColumn(manifest.cluster);
    this.textColumn = this.findColumn(manifest.text);
    this.sourceColumns = columns.filter((column) => !column.isDerived);
    // The columns to list beside the text. The tree shows the other levels.
    this.detailColumns = columns.filter((column) =>
      column !== this.textColumn && (column === this.defaultLevel || !this.levels.includes(column))
    );
  }

  findColumn(name) {
    return this.columns.find((column) => column.name === name) ?? null;
  }

  // Returns the row's text, or else its first cells.
  describeRow(row, maxLength) {
    const text = this.textColumn?.getCell(row) ?? this.sourceColumns
      .slice(0, PREVIEW_COLUMN_COUNT)
      .map((column) => `${column.name}: ${truncateText(column.getCell(row), 24)}`).join(", ");
    return truncateText(text, maxLength) || `Row ${row + 1}`;
  }

  // Returns the nearest rows in the graph, or on the map if the page has no graph.
  findNeighbors(row) {
    if (!this.manifest.neighbors) return this.#findNeighborsOnMap(row);
    this.neighbors ??= readIntegers(this.manifest.neighbors);
    const count = this.neighbors.length / this.rowCount;
    return [...this.neighbors.subarray(row * count, (row + 1) * count)]
      .filter((other) => other !== row);
  }

  #findNeighborsOnMap(row) {
    const { x, y } = this, nearest = [];
    let bound = Infinity;
    for (let other = 0; other < x.length; other++) {
      const distance = (x[other] - x[row]) ** 2 + (y[other] - y[row]) ** 2;
      if (distance >= bound || other === row) continue;
      nearest.push({ other, distance });
      nearest.sort((a, b) => a.distance - b.distance).splice(MAP_NEIGHBOR_COUNT);
      bound = nearest[MAP_NEIGHBOR_COUNT - 1]?.distance ?? Infinity;
    }
    return nearest.map(({ other }) => other);
  }
}
