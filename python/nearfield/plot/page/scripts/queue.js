// The queue of rows to label in `nearfield annotate`, and the accuracy estimate.

import { addClickHandlers, getElement, showMessage } from "./dom.js";
import { requestJson } from "./server-storage.js";

export class RowQueue {
  #skippedRows = new Set();
  #kindByRow = new Map(); // the queue that each opened row came from
  #currentRow = -1;
  isWaiting = true; // for the server to provide a row

  constructor(state) {
    const { predictions, selection, activeRow, store } = this.state = state;
    getElement("queue").hidden = false;
    predictions.subscribe(() => {
      getElement("estimate").textContent = predictions.estimate.text;
      if (this.isWaiting && activeRow.value < 0) this.advance();
    });
    selection.subscribe((isUserChange) => {
      if (isUserChange && selection.mask) this.isWaiting = false;
    });
    getElement("queue-kind").addEventListener("change", () => this.advance());
    const button = getElement("write-output");
    Object.assign(button, { hidden: false, textContent: `Write ${store.storage.outputName}` });
    addClickHandlers({
      skip: () => {
        this.skip();
        getElement("table").focus({ preventScroll: true }); // so that Enter accepts
      },
      "write-output": () => this.#writeOutput(),
    });
  }

  // Whether the open row came from the queue, and not from the map or the table.
  get isActive() {
    return this.#currentRow >= 0 && this.#currentRow === this.state.activeRow.value;
  }

  get isRandom() {
    return this.isActive && this.#kindByRow.get(this.#currentRow) === "random";
  }

  // Opens the first row of the queue that is neither labeled nor skipped.
  advance() {
    const { predictions, store, activeRow } = this.state, kind = getElement("queue-kind").value;
    const rows = predictions.queues[kind].map(({ row }) => row)
      .filter((row) => !store.column.codes[row]);
    if (rows.every((row) => this.#skippedRows.has(row))) this.#skippedRows.clear();
    this.#currentRow = rows.find((row) => !this.#skippedRows.has(row)) ?? -1;
    this.#kindByRow.set(this.#currentRow, kind);
    this.isWaiting = this.#currentRow < 0;
    activeRow.set(this.#currentRow);
  }

  skip() {
    if (this.isActive) this.#skippedRows.add(this.#currentRow);
    this.advance();
  }

  // Continues the queue at a row whose label was undone.
  resumeAt(row) {
    if (this.isActive) this.#currentRow = row;
  }

  async #writeOutput() {
    showMessage("Writing…");
    try {
      showMessage(`Wrote ${(await requestJson("export", {})).output}.`);
    } catch (error) {
      showMessage(`The table was not written: ${error.message}`, true);
    }
  }
}
