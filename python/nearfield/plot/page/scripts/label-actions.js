// Undoing, importing, downloading and clearing labels, and reporting where they are stored.

import { addClickHandlers, downloadBlob, formatCount, getElement, showMessage } from "./dom.js";
import { formatLabelsFile, parseLabelsFile } from "./labels-file.js";

async function readUtf8(file) {
  const bytes = await file.arrayBuffer();
  try {
    return new TextDecoder("utf-8", { fatal: true }).decode(bytes);
  } catch {
    throw new Error("it is not UTF-8 text; save it as CSV UTF-8");
  }
}

export function connectLabelActions({ dataset, store, colorColumn, columnChanged }, panel) {
  const { storage } = store, fileInput = getElement("import-file");
  let isDownloaded = true;

  function renderActions() {
    const { text, isWarning } = storage.status.value;
    const textContent = `${formatCount(store.labelCount, "label")}, ${text}`;
    Object.assign(getElement("storage"), {
      textContent,
      className: isWarning ? "warning" : "muted",
    });
    getElement("download").disabled = getElement("clear").disabled = !store.labelCount;
    getElement("undo").disabled = !store.canUndo;
  }

  async function importFile() {
    const [file] = fileInput.files;
    if (!file) return;
    try {
      const { labels, skippedCount } = parseLabelsFile(dataset, await readUtf8(file));
      store.setLabels(labels);
      colorColumn.set(store.column);
      const skipped = `; skipped ${skippedCount} whose rows are missing or ambiguous`;
      const report = `Imported ${formatCount(labels.length, "label")}${
        skippedCount ? skipped : ""
      }.`;
      showMessage(report, skippedCount > 0);
    } catch (error) {
      showMessage(`Cannot import ${file.name}: ${error.message}.`, true);
    }
    fileInput.value = "";
  }

  addClickHandlers({
    undo: ({ detail: clickCount }) => {
      panel.undo();
      // After a pointer click, Enter must accept a prediction, and not undo another change.
      if (clickCount) getElement("table").focus({ preventScroll: true });
    },
    import: () => fileInput.click(),
    download: () => {
      downloadBlob(formatLabelsFile(dataset, store.listLabeledRows()), "labels.csv");
      isDownloaded = true;
    },
    clear: () => {
      if (!confirm(`Delete ${formatCount(store.labelCount, "label")}?`)) return;
      store.setLabels(store.listLabeledRows().map(([row]) => [row, ""]));
    },
  });
  fileInput.addEventListener("change", importFile);
  storage.status.subscribe(renderActions);
  columnChanged.subscribe((column) => {
    if (column === store.column) isDownloaded = false;
    renderActions();
  });
  window.addEventListener("beforeunload", (event) => {
    if (storage.unsavedChanges.length && !isDownloaded) event.preventDefault();
  });
  renderActions();
}
