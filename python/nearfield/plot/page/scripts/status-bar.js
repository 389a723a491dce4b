// The count of selected rows, a chip that removes each filter, and the export of the selection.

import { formatCsvCell, formatCsvFile } from "./csv.js";
import {
  addClickHandlers,
  createElement,
  createSpan,
  downloadBlob,
  formatCount,
  formatInteger,
  getElement,
  replaceItems,
  truncateText,
} from "./dom.js";

// Predictions are omitted, since they would become features if the file were used as input.
function exportRows({ dataset, store }, rows) {
  const columns = [...dataset.columns, store.column],
    names = dataset.columns.map(({ name }) => name);
  function chooseName(name) {
    return names.includes(name) ? chooseName(`${name}_`) : name;
  }
  // If the file becomes an input, the suffix "_id" excludes the row numbers from the features.
  const header = [chooseName("row_id"), ...names, chooseName(store.column.name)];
  const lines = Array.from(
    rows,
    (row) => [row + 1, ...columns.map((column) => formatCsvCell(column.getCell(row)))].join(","),
  );
  downloadBlob(formatCsvFile(header.map(formatCsvCell).join(","), lines), "selection.csv");
}

export function connectStatusBar(state, table) {
  const { selection } = state;

  function renderStatus() {
    const total = formatCount(selection.rowCount, "row");
    getElement("status").textContent = selection.mask
      ? `${formatInteger(selection.rows.length)} of ${total}`
      : total;
    const chips = [...selection.filters].map(([owner, { description }]) => {
      const text = truncateText(description, 200), onclick = () => selection.setFilter(owner, null);
      const title = `Remove the filter: ${text}`;
      return createElement("button", { title, onclick }, createSpan("name", text));
    });
    replaceItems(getElement("chips"), chips);
  }

  selection.subscribe(renderStatus);
  addClickHandlers({ "export-selection": () => exportRows(state, table.rows) });
  renderStatus();
}
