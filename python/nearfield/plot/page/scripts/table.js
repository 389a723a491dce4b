// The sortable table of the selected rows, one page at a time.

import {
  addClickHandlers,
  addKeyHandlers,
  clamp,
  createElement,
  createSpan,
  formatInteger,
  getElement,
  truncateText,
} from "./dom.js";
import { batchByFrame } from "./signal.js";

const ROWS_PER_PAGE = 50;

// A stable counting sort. Missing values are last in both directions.
function sortRows(rows, column, isDescending) {
  const { codes, entries: { length } } = column, ranks = column.getRanks();
  const keys = new Uint32Array(length).map((_, code) => {
    const rank = ranks ? ranks[code] : code;
    return column.isMissing(code) ? length : isDescending ? length - 1 - rank : rank;
  });
  const starts = new Uint32Array(length + 2), sorted = new Uint32Array(rows.length);
  for (const row of rows) starts[keys[codes[row]] + 1]++;
  for (let key = 1; key < starts.length; key++) starts[key] += starts[key - 1];
  for (const row of rows) sorted[starts[keys[codes[row]]]++] = row;
  return sorted;
}

export class RowTable {
  #firstIndex = 0;
  #sortColumn = null;
  #isDescending = false;
  #body = createElement("tbody");
  #scheduleRender = batchByFrame(() => this.#render());

  constructor(state) {
    const { dataset, liveColumns, selection, activeRow, columnChanged } = this.state = state;
    this.columns = [dataset.textColumn, ...liveColumns, ...dataset.detailColumns].filter(Boolean);
    this.headers = [null, ...this.columns].map((column) => {
      const properties = { className: "item", onclick: () => this.#toggleSort(column) };
      const button = createElement("button", properties, createSpan("name", column?.name ?? "row"));
      return createElement("th", { scope: "col", className: column?.kind ?? "number" }, button);
    });
    const head = createElement("thead", {}, createElement("tr", {}, ...this.headers));
    getElement("table").append(createElement("table", {}, head, this.#body));

    selection.subscribe((isUserChange) => this.#updateRows(isUserChange));
    columnChanged.subscribe(this.#scheduleRender);
    activeRow.subscribe((row) => {
      const index = this.rows.indexOf(row);
      if (index >= 0) this.#firstIndex = index - index % ROWS_PER_PAGE;
      this.#scheduleRender();
    });
    addKeyHandlers(getElement("table"), {
      ArrowDown: () => this.moveActiveRow(1),
      ArrowUp: () => this.moveActiveRow(-1),
      PageDown: () => this.#turnPage(1),
      PageUp: () => this.#turnPage(-1),
    });
    addClickHandlers({
      "next-page": () => this.#turnPage(1),
      "previous-page": () => this.#turnPage(-1),
    });
    this.#updateRows(true);
  }

  // Returns the row at `step` from the open one, or the first of the page if that is not listed.
  getAdjacentRow(step) {
    const index = this.rows.indexOf(this.state.activeRow.value);
    return this.rows[index < 0 ? this.#firstIndex : index + step];
  }

  moveActiveRow(step) {
    const { activeRow } = this.state;
    activeRow.set(this.getAdjacentRow(step) ?? activeRow.value);
  }

  #turnPage(step) {
    const lastPage = Math.max(0, Math.ceil(this.rows.length / ROWS_PER_PAGE) - 1);
    this.#firstIndex = ROWS_PER_PAGE * clamp(this.#firstIndex / ROWS_PER_PAGE + step, 0, lastPage);
    if (step) getElement("table").scrollTop = 0;
    this.#scheduleRender();
  }

  #toggleSort(column) {
    this.#isDescending = column === this.#sortColumn && !this.#isDescending;
    this.#sortColumn = column;
    for (const [index, header] of this.headers.entries()) {
      const isSorted = (this.columns[index - 1] ?? null) === column;
      header.ariaSort = isSorted ? (this.#isDescending ? "descending" : "ascending") : null;
    }
    this.#updateRows(true);
  }

  #updateRows(shouldRewind) {
    const { rows } = this.state.selection;
    if (this.#sortColumn) this.rows = sortRows(rows, this.#sortColumn, this.#isDescending);
    else this.rows = this.#isDescending ? rows.toReversed() : rows;
    this.#turnPage(shouldRewind ? -Infinity : 0);
  }

  #createLine(row) {
    const { dataset, activeRow } = this.state;
    const cells = this.columns.map((column) => {
      const className = column === dataset.textColumn ? "main-text" : column.kind;
      return createElement("td", { className }, truncateText(column.getCell(row), 200));
    });
    return createElement(
      "tr",
      { ariaCurrent: row === activeRow.value, onclick: () => activeRow.set(row) },
      createElement("td", { className: "number muted" }, row + 1),
      ...cells,
    );
  }

  #render() {
    const first = this.#firstIndex, end = Math.min(first + ROWS_PER_PAGE, this.rows.length);
    const rows = [...this.rows.subarray(first, end)], container = getElement("table");
    this.#body.replaceChildren(...rows.map((row) => this.#createLine(row)));
    // scrollIntoView would also scroll the notebook around the page.
    const line = this.#body.children[rows.indexOf(this.state.activeRow.value)];
    if (line) {
      const minTop = line.offsetTop + line.offsetHeight - container.clientHeight;
      container.scrollTop = clamp(
        container.scrollTop,
        minTop,
        line.offsetTop - this.#body.offsetTop,
      );
    }
    getElement("page-range").textContent = end
      ? `${formatInteger(first + 1)}–${formatInteger(end)}`
      : "";
    getElement("previous-page").disabled = !first;
    getElement("next-page").disabled = end === this.rows.length;
  }
}
