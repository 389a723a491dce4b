// Storing the labels of an offline page in localStorage.

import { applyChanges } from "./annotations.js";
import { LabelStorage } from "./storage.js";

const STORED = { text: "stored in this browser.", isWarning: false };
const NOT_STORED = {
  text: "not stored: browser storage is unavailable or full. Download them before you leave.",
  isWarning: true,
};

// All file:// pages can share one origin, so the key identifies the data set, and the value has
// row indices instead of cells.
export class BrowserStorage extends LabelStorage {
  constructor(datasetId) {
    super();
    this.key = `nearfield-annotations:${datasetId}`;
    window.addEventListener("storage", ({ key }) => (key === this.key || !key) && this.load());
  }

  load() {
    this.loaded.emit(this.#readAnnotations());
  }

  // Reads first, so that the write preserves the changes of other tabs.
  save(change) {
    this.unsavedChanges.push(change);
    const annotations = this.#readAnnotations();
    try {
      if (annotations.labels.length || annotations.clusterNames.length) {
        localStorage.setItem(this.key, JSON.stringify(annotations));
      } else localStorage.removeItem(this.key);
      this.unsavedChanges = [];
      this.status.set(STORED);
    } catch {
      this.status.set(NOT_STORED);
    }
  }

  // Returns the stored annotations with the unsaved changes. A corrupt value counts as empty.
  #readAnnotations() {
    try {
      const stored = JSON.parse(localStorage.getItem(this.key) ?? "{}");
      if (!this.unsavedChanges.length) this.status.set(STORED);
      return applyChanges(stored, this.unsavedChanges);
    } catch (error) {
      this.status.set(error instanceof DOMException ? NOT_STORED : STORED);
      return applyChanges({}, this.unsavedChanges);
    }
  }
}
