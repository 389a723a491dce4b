// The filter of a column of categories or text: a bar for each of its most frequent values.

import { formatColor } from "./colors.js";
import {
  createElement,
  createSpan,
  formatCount,
  formatInteger,
  replaceItems,
  setVariables,
  truncateText,
} from "./dom.js";

const INITIAL_BAR_COUNT = 10, BARS_PER_STEP = 100;

// Returns the `count` most frequent entries, without sorting the millions that a text column has.
function findFrequentEntries(counts, count) {
  let codes = [], bound = 0;
  const truncateCodes = () => codes = codes.sort((a, b) => counts[b] - counts[a]).slice(0, count);
  for (let code = 0; code < counts.length; code++) {
    if (counts[code] > bound && codes.push(code) === 2 * count) {
      bound = counts[truncateCodes().at(-1)];
    }
  }
  return truncateCodes();
}

export function createBar(name, count, fraction, color, isPressed, onclick) {
  const bar = createElement(
    "button",
    { className: "item bar-item", title: truncateText(name, 500), ariaPressed: isPressed, onclick },
    createSpan("name", truncateText(name, 200)),
    createSpan("count", formatInteger(count)),
  );
  return setVariables(bar, { fraction, ...(color && { color: formatColor(color) }) });
}

// Returns a function that renders the chart into `container`.
export function createBarChart(container, column, { selection, colorColumn }) {
  let maxBarCount = INITIAL_BAR_COUNT;
  const getSelectedCodes = () => selection.filters.get(column)?.codes ?? [];
  const getName = (code) => column.getEntry(code) || "(missing)";

  // Each click toggles one value, so that several can be selected without a modifier key.
  function toggleEntry(code) {
    const previous = getSelectedCodes();
    const codes = previous.includes(code)
      ? previous.filter((other) => other !== code)
      : [...previous, code];
    function computeMask() {
      const entryMask = new Uint8Array(column.entries.length);
      for (const selected of codes) entryMask[selected] = 1;
      return column.expandMask(entryMask);
    }
    const values = codes.length === 1 ? getName(codes[0]) : formatCount(codes.length, "value");
    const filter = { description: `${column.name}: ${values}`, computeMask, codes };
    selection.setFilter(column, codes.length ? filter : null);
  }

  return function renderBars() {
    const counts = column.countEntries(selection.getMaskWithout(column));
    const selected = getSelectedCodes();
    const codes = [...new Set([...findFrequentEntries(counts, maxBarCount), ...selected])];
    const maxCount = Math.max(1, counts[codes[0]] ?? 0);
    if (column.isOrdered) codes.sort((a, b) => a - b);
    const items = codes.map((code) =>
      createBar(
        getName(code),
        counts[code],
        counts[code] / maxCount,
        column === colorColumn.value && column.getColor(code),
        selected.includes(code),
        () => toggleEntry(code),
      )
    );
    let hiddenCount = -codes.filter((code) => counts[code]).length;
    for (let code = 0; code < counts.length; code++) if (counts[code]) hiddenCount++;
    if (hiddenCount) {
      const onclick = () => {
        maxBarCount += BARS_PER_STEP;
        renderBars();
      };
      const text = `${formatInteger(hiddenCount)} more…`;
      items.push(createElement("button", { className: "item muted", onclick }, text));
    }
    replaceItems(container, items);
  };
}
