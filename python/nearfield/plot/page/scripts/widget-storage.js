// Exchanging the labels and the selection with the notebook widget around this frame.

import { applyChanges } from "./annotations.js";
import { LabelStorage } from "./storage.js";

const IN_KERNEL = { text: "in the kernel until it restarts.", isWarning: false };

export class WidgetStorage extends LabelStorage {
  #annotations = {};
  #isReceiving = false;

  constructor(selection) {
    super();
    this.selection = selection;
    selection.subscribe(() => {
      if (!this.#isReceiving) this.#send({ selection: selection.mask && selection.rows.slice() });
    });
  }

  load() {
    this.status.set(IN_KERNEL);
    return new Promise((resolve) => {
      window.addEventListener("message", ({ source, data }) => {
        if (source === window.parent) resolve(this.#receive(data));
      });
      this.#send({ isReady: true });
    });
  }

  save(change) {
    this.#send({ annotations: this.#annotations = applyChanges(this.#annotations, [change]) });
  }

  // The frame is sandboxed, so it cannot name its parent's origin.
  #send(message) {
    window.parent.postMessage(message, "*");
  }

  #receive({ annotations, selection: rows }) {
    if (annotations) this.loaded.emit(this.#annotations = applyChanges(annotations, []));
    if (rows === undefined) return;
    const mask = new Uint8Array(this.selection.rowCount);
    for (const row of rows ?? []) mask[row] = 1;
    this.#isReceiving = true;
    this.selection.clear();
    if (rows) this.selection.setFilter(this, { description: "Notebook", computeMask: () => mask });
    this.#isReceiving = false;
  }
}
