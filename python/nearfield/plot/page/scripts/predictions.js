// The server's predictions, which are fetched again after each saved change.

import { Column, LabelColumn } from "./column.js";
import { showMessage } from "./dom.js";
import { decodeBase64 } from "./payload.js";
import { requestJson } from "./server-storage.js";
import { Signal } from "./signal.js";

const BIN_WIDTH = 5; // percent

function createConfidenceColumn({ rowCount, palette }) {
  const percents = [...Array(101).keys()], entries = [...percents.map((value) => `${value}%`), ""];
  const starts = percents.filter((value) => value % BIN_WIDTH === 0 && value < 100);
  const bins = {
    starts,
    lows: starts.map((start) => entries[start]),
    highs: starts.map((_, bin) => entries[(starts[bin + 1] ?? 101) - 1]),
  };
  const codes = new Uint8Array(rowCount).fill(percents.length);
  const fields = { name: "confidence", kind: "number", validCount: percents.length };
  return new Column({ ...fields, entries, codes, bins }, palette);
}

// Emits after each update.
export class Predictions extends Signal {
  estimate = null;
  queues = { suggested: [], random: [] };
  #revision = -1;
  #isFetching = false;

  constructor(dataset, store, columnChanged) {
    super();
    Object.assign(this, { store, columnChanged });
    // Sharing the entries gives a prediction the color of its label.
    const { rowCount, palette } = dataset;
    this.column = new LabelColumn("prediction", store.column.entries, rowCount, palette);
    this.confidenceColumn = createConfidenceColumn(dataset);
    store.storage.revision.subscribe(() => this.#fetchLatest());
  }

  // Returns the likeliest labels of `row` with their probabilities, the best first.
  getCandidates(row) {
    const item = Object.values(this.queues).flat().find((item) => item.row === row);
    const label = this.column.getCell(row), probability = this.confidenceColumn.codes[row] / 100;
    return item?.candidates ?? (label && probability <= 1 ? [[label, probability]] : []);
  }

  async #fetchLatest() {
    const { revision } = this.store.storage;
    if (this.#isFetching) return;
    this.#isFetching = true;
    try {
      while (this.#revision < revision.value) {
        this.#update(await requestJson(`predictions?revision=${revision.value}`));
      }
    } catch (error) {
      showMessage(`The predictions are out of date: ${error.message}`, true);
    } finally {
      this.#isFetching = false;
    }
  }

  #update({ revision, classes, codes, confidence, estimate, queues }) {
    const classIndices = new Int32Array(decodeBase64(codes).buffer),
      levels = decodeBase64(confidence);
    const labelCodes = classes.map((label) => this.store.internLabel(label));
    const { column, confidenceColumn } = this, knownCodes = this.store.column.codes;
    for (let row = 0; row < classIndices.length; row++) {
      column.codes[row] = labelCodes[classIndices[row]] ?? 0;
      confidenceColumn.codes[row] = column.codes[row] && !knownCodes[row]
        ? Math.round(levels[row] / 2.55)
        : confidenceColumn.validCount;
    }
    this.#revision = revision;
    Object.assign(this, { estimate, queues });
    this.columnChanged.emit(column);
    this.columnChanged.emit(confidenceColumn);
    this.emit();
  }
}
