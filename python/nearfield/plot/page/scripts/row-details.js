// The open row in full, and its nearest neighbors.

import { createElement, formatInteger, getElement } from "./dom.js";
import { batchByFrame } from "./signal.js";

const HINT = "Click a point or a line of the table to read a row and its nearest neighbors. " +
  "The lasso, the search, the clusters and the charts select rows together. Press ? for the keys.";

export function connectRowDetails({ dataset, store, liveColumns, activeRow, columnChanged }) {
  const container = getElement("details");

  function createNeighbor(row) {
    const onclick = () => activeRow.set(row), label = store.column.getCell(row);
    const note = label ? createElement("small", {}, label) : "";
    return createElement(
      "button",
      { className: "item", onclick },
      dataset.describeRow(row, 160),
      note,
    );
  }

  function createFields(row) {
    const cells = [...liveColumns, ...dataset.detailColumns].flatMap((column) => {
      const cell = column.getCell(row);
      return cell ? [createElement("dt", {}, column.name), createElement("dd", {}, cell)] : [];
    });
    return createElement("dl", {}, ...cells);
  }

  function renderDetails() {
    const row = activeRow.value, hadFocus = container.contains(document.activeElement);
    if (row < 0) return container.replaceChildren(createElement("p", { className: "muted" }, HINT));
    container.replaceChildren(
      createElement("h2", {}, `Row ${formatInteger(row + 1)}`),
      createElement("p", { className: "main-text" }, dataset.textColumn?.getCell(row) ?? ""),
      createFields(row),
      createElement("h2", {}, dataset.manifest.neighbors ? "Nearest rows" : "Nearest on the map"),
      createElement("div", { id: "neighbors" }, ...dataset.findNeighbors(row).map(createNeighbor)),
    );
    if (hadFocus) container.querySelector("button")?.focus({ preventScroll: true });
  }

  activeRow.subscribe(() => {
    renderDetails();
    container.scrollTop = 0;
  });
  columnChanged.subscribe(batchByFrame(renderDetails));
  renderDetails();
}
