// Labeling the open row, or else the selection, by typing or with one key.

import { formatColor } from "./colors.js";
import {
  addKeyHandlers,
  createElement,
  createSpan,
  createSwatch,
  formatCount,
  formatPercent,
  getElement,
  replaceItems,
  showMessage,
} from "./dom.js";

export const CHOICE_COUNT = 9;

export class LabelPanel {
  // Never disabled, since the letters of a label would then act as shortcuts.
  #input = getElement("label");
  #choices = [];
  // Fixed while a row is open, so that a refresh cannot change what a key is about to do.
  #candidates = [];
  #recentLabels = [];
  #hasLabeled = false;

  constructor(state, table, queue) {
    const { selection, activeRow, store, predictions, columnChanged } = this.state = state;
    Object.assign(this, { table, queue });
    activeRow.subscribe(() => this.#updateCandidates());
    predictions?.subscribe(() => this.#candidates.length || this.#updateCandidates());
    selection.subscribe(() => this.#render());
    columnChanged.subscribe((column) => column === store.column && this.#render());
    this.#input.addEventListener("input", () => this.#render());
    const list = getElement("label-choices");
    addKeyHandlers(this.#input, {
      Enter: () => this.#applyTypedLabel(),
      Escape: () => this.#closeInput(),
      ArrowDown: () => list.firstChild?.focus(),
    });
    addKeyHandlers(list, {
      ArrowDown: ({ target }) => target.nextSibling?.focus(),
      ArrowUp: ({ target }) => (target.previousSibling ?? this.#input).focus(),
    });
    this.#render();
  }

  applyChoice(index) {
    if (index < this.#choices.length) this.applyLabel(this.#choices[index]);
  }

  acceptPrediction() {
    const label = this.#candidates[0]?.[0]; // not listed if its last use was undone since
    if (this.#choices.includes(label)) this.applyLabel(label);
  }

  // An empty label removes the label. After labeling one row, the next one opens.
  applyLabel(label) {
    const { store, activeRow, colorColumn, predictions } = this.state, rows = this.#getTargetRows();
    if (!rows.length) return showMessage("Open a row or select rows first.", true);
    const nextRow = this.table.getAdjacentRow(1); // before a filter on labels removes this one
    const isListed = this.table.rows.includes(activeRow.value);
    const report = `${label ? "Labeled" : "Unlabeled"} ${formatCount(rows.length, "row")}.`;
    showMessage(rows.length > 1 ? `${report} Z undoes it.` : "");
    this.#recentLabels = [...new Set([label, ...this.#recentLabels])];
    store.setLabels(Array.from(rows, (row) => [row, label]), this.queue?.isRandom);
    if (!this.#hasLabeled && !predictions) colorColumn.set(store.column);
    this.#hasLabeled = true;
    if (label && this.queue?.isActive) this.queue.advance();
    else if (label && isListed) activeRow.set(nextRow ?? activeRow.value);
    this.#closeInput();
  }

  undo() {
    const row = this.state.store.undo();
    if (row < 0) return;
    this.queue?.resumeAt(row);
    this.state.activeRow.set(row);
  }

  #getTargetRows() {
    const { activeRow, selection } = this.state;
    if (activeRow.value >= 0) return [activeRow.value];
    // A key that was meant for the next row of the queue must not label the selection.
    return selection.mask && !this.queue?.isWaiting ? selection.rows : [];
  }

  // A label that differs from an existing one only in case is the same label.
  #applyTypedLabel() {
    const text = this.#input.value.trim(), labels = this.state.store.listLabels();
    if (!text) return this.#closeInput();
    const match = labels.find((label) => label.toLowerCase() === text.toLowerCase());
    this.applyLabel(labels.includes(text) ? text : match ?? text);
  }

  // Returns the keys to the shortcuts.
  #closeInput() {
    this.#input.value = "";
    if (getElement("labeling").contains(document.activeElement)) {
      getElement("table").focus({ preventScroll: true });
    }
    this.#render();
  }

  #updateCandidates() {
    const { activeRow: { value: row }, predictions } = this.state;
    this.#candidates = (row >= 0 && predictions?.getCandidates(row)) || [];
    this.#render();
  }

  // If there are more labels than keys, the likeliest come first, and recent ones fill the rest.
  // Those are in order of first use, so that applying a listed label does not change its key.
  #listChoices() {
    const labels = this.state.store.listLabels(), text = this.#input.value.trim().toLowerCase();
    const matches = new Set(labels.filter((label) => label.toLowerCase().includes(text)));
    const likeliest = labels.length > CHOICE_COUNT ? this.#candidates.map(([label]) => label) : [];
    const listed = [...new Set([...likeliest, ...this.#recentLabels, ...matches])]
      .filter((label) => matches.has(label)).slice(0, CHOICE_COUNT);
    return [...new Set([...likeliest, ...matches])].filter((label) => listed.includes(label));
  }

  #createChoice(label, index, disabled) {
    const { store } = this.state, rank = this.#candidates.findIndex(([name]) => name === label);
    return createElement(
      "button",
      { className: "item", title: label, disabled, onclick: () => this.applyLabel(label) },
      createElement("kbd", {}, index + 1),
      createSwatch(formatColor(store.column.getColor(store.internLabel(label)))),
      createSpan("name", label),
      rank === 0 ? createElement("kbd", {}, "Enter") : "",
      rank >= 0 ? createSpan("count", formatPercent(this.#candidates[rank][1])) : "",
    );
  }

  #render() {
    const count = this.#getTargetRows().length, isRow = this.state.activeRow.value >= 0;
    const target = isRow ? "this row" : formatCount(count, "selected row");
    getElement("label-target").textContent = count ? `Label ${target}` : "Select rows to label";
    this.#choices = this.#listChoices();
    replaceItems(
      getElement("label-choices"),
      this.#choices.map((label, index) => this.#createChoice(label, index, !count)),
    );
  }
}
