// The user's labels and cluster names, with undo. A storage persists each change.

import { groupByLabel, listLabelPairs } from "./annotations.js";
import { LabelColumn } from "./column.js";

export class LabelStore {
  labelCount = 0;
  #undoStack = [];
  #codeByLabel = new Map([["", 0]]);

  constructor(dataset, storage, columnChanged) {
    Object.assign(this, { dataset, storage, columnChanged });
    this.column = new LabelColumn("your label", [""], dataset.rowCount, dataset.palette);
    storage.loaded.subscribe((annotations) => this.#replaceAnnotations(annotations));
  }

  get canUndo() {
    return this.#undoStack.length > 0;
  }

  // Returns the code of `label`, which is assigned on first use.
  internLabel(label) {
    if (!this.#codeByLabel.has(label)) {
      this.#codeByLabel.set(label, this.column.entries.push(label) - 1);
    }
    return this.#codeByLabel.get(label);
  }

  // Returns the labels that at least one row has, in order of first use.
  listLabels() {
    const counts = this.column.countEntries();
    return this.column.entries.filter((_, code) => code && counts[code]);
  }

  listLabeledRows() {
    const { codes, entries } = this.column, pairs = [];
    for (let row = 0; row < codes.length; row++) {
      if (codes[row]) pairs.push([row, entries[codes[row]]]);
    }
    return pairs;
  }

  // Applies pairs of row and label. `isRandom` marks the rows as part of a random sample.
  setLabels(pairs, isRandom = false) {
    const previous = pairs.map(([row]) => [row, this.column.getCell(row)]);
    // A row that another tab has relabeled since keeps that label.
    const isUnchanged = ([row], index) => this.column.getCell(row) === pairs[index][1];
    this.#undoStack.push(() => {
      this.#commit({ labels: groupByLabel(previous.filter(isUnchanged)) });
      return pairs.length === 1 ? pairs[0][0] : -1;
    });
    this.#commit({ labels: groupByLabel(pairs), isRandom });
  }

  // `clusters` has the `level` and `code` of each. An empty `name` restores the original one.
  renameClusters(clusters, name) {
    const buildChange = (getName) => ({
      clusterNames: clusters.map(({ level, code }) => {
        const title = level.titles[code];
        return [level.name, title, getName(level, title)];
      }),
    });
    const inverse = buildChange((level, title) => level.newNames.get(title) ?? "");
    this.#undoStack.push(() => this.#commit(inverse));
    this.#commit(buildChange(() => name));
  }

  // Returns the row whose label was restored, or -1 unless there is exactly one.
  undo() {
    return this.#undoStack.pop()?.() ?? -1;
  }

  #commit(change) {
    this.storage.save(change);
    this.#apply(change);
  }

  #replaceAnnotations({ labels, clusterNames }) {
    this.column.codes.fill(0);
    this.labelCount = 0;
    for (const level of this.dataset.levels) level.newNames.clear();
    this.#apply({ labels, clusterNames });
  }

  #apply({ labels, clusterNames }) {
    const { codes } = this.column;
    for (const [row, label] of listLabelPairs(labels ?? [])) {
      if (codes[row] === undefined) continue;
      this.labelCount += Boolean(label) - Boolean(codes[row]);
      codes[row] = this.internLabel(label);
    }
    for (const [levelName, title, name] of clusterNames ?? []) {
      const newNames = this.dataset.findColumn(levelName)?.newNames;
      if (name) newNames?.set(title, name);
      else newNames?.delete(title);
    }
    if (labels) this.columnChanged.emit(this.column);
    if (clusterNames) { for (const level of this.dataset.levels) this.columnChanged.emit(level); }
  }
}
