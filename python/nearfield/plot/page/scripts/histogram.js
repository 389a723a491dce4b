// The filter of a column of numbers or dates: a histogram in which a range of bins is selected.

import { createBar } from "./bar-chart.js";
import { formatColor, MISSING_COLOR } from "./colors.js";
import {
  addKeyHandlers,
  clamp,
  createElement,
  createSpan,
  formatCount,
  formatPercent,
  replaceItems,
  setVariables,
} from "./dom.js";

const MIN_VISIBLE_HEIGHT = 0.03;

// Returns the count of each bin, followed by that of the missing values.
function countBins(column, mask) {
  const counts = column.countEntries(mask), starts = [...column.bins.starts, column.validCount];
  return starts.map((start, bin) =>
    counts.subarray(start, starts[bin + 1]).reduce((sum, count) => sum + count, 0)
  );
}

export function describeBins({ bins: { lows, highs } }, first, last) {
  return lows[first] === highs[last] ? lows[first] : `${lows[first]} to ${highs[last]}`;
}

// Returns a function that renders the chart into `container`.
export function createHistogram(container, column, { selection, colorColumn }) {
  const { lows, highs } = column.bins, lastBin = lows.length - 1;
  const chart = createElement("div", { className: "histogram", tabIndex: 0, role: "group" });
  const limits = [lows[0], highs[lastBin]].map((limit) => createSpan("", limit));
  const missing = createElement("div");
  chart.ariaLabel = `${column.name}. Left and right arrows select a bin, and Shift extends.`;
  container.append(chart, createElement("div", { className: "axis" }, ...limits), missing);
  const getFilter = () => selection.filters.get(column) ?? {};

  function selectEntries([start, end], description, fields) {
    const computeMask = () =>
      column.expandMask(new Uint8Array(column.entries.length).fill(1, start, end));
    selection.setFilter(column, {
      description: `${column.name}: ${description}`,
      computeMask,
      ...fields,
    });
  }

  // `anchor` is the fixed end of the range, and `cursor` the one that moves.
  function selectBins(anchor, cursor) {
    const [first, last] = [Math.min(anchor, cursor), Math.max(anchor, cursor)];
    const fields = { anchor, cursor, first, last };
    selectEntries(column.getEntryRange(first, last), describeBins(column, first, last), fields);
  }

  function toggleMissing() {
    if (getFilter().isMissing) selection.setFilter(column, null);
    else selectEntries([column.validCount], "(missing)", { isMissing: true });
  }

  function findBin({ clientX }) {
    const { left } = chart.firstChild.getBoundingClientRect();
    const { right } = chart.lastChild.getBoundingClientRect();
    return clamp(Math.floor((clientX - left) / (right - left) * (lastBin + 1)), 0, lastBin);
  }

  function moveCursor(step, { shiftKey }) {
    const { anchor, cursor = step > 0 ? -1 : lastBin + 1 } = getFilter();
    const bin = clamp(cursor + step, 0, lastBin);
    selectBins(shiftKey ? anchor ?? bin : bin, bin);
  }

  let dragAnchor = null;
  chart.addEventListener("pointerdown", (event) => {
    const bin = findBin(event), { anchor, first, last } = getFilter();
    chart.setPointerCapture(event.pointerId);
    dragAnchor = event.shiftKey ? anchor ?? bin : bin;
    if (first === bin && last === bin) selection.setFilter(column, null);
    else selectBins(dragAnchor, bin);
  });
  chart.addEventListener("pointermove", (event) => {
    if (!chart.hasPointerCapture(event.pointerId)) return;
    const bin = findBin(event);
    if (bin !== (getFilter().cursor ?? dragAnchor)) selectBins(dragAnchor, bin);
  });
  addKeyHandlers(chart, {
    ArrowLeft: (event) => moveCursor(-1, event),
    ArrowRight: (event) => moveCursor(1, event),
    Backspace: () => selection.setFilter(column, null),
  });

  return function renderHistogram() {
    const totals = countBins(column, null), mask = selection.getMaskWithout(column);
    const counts = mask ? countBins(column, mask) : totals,
      isColored = column === colorColumn.value;
    const { first, last, isMissing } = getFilter();
    // Each series has its own scale, so that the distribution of a small selection is visible.
    const [maxTotal, maxCount] = [totals, counts].map((bins) => Math.max(1, ...bins.slice(0, -1)));
    const formatHeight = (fraction) =>
      formatPercent(fraction && Math.max(MIN_VISIBLE_HEIGHT, fraction), 1);
    chart.replaceChildren(...lows.map((_, bin) => {
      const isInRange = bin >= first && bin <= last;
      const title = `${describeBins(column, bin, bin)}: ${formatCount(counts[bin], "row")}`;
      return setVariables(createElement("div", { title, className: isInRange ? "in-range" : "" }), {
        total: formatHeight(totals[bin] / maxTotal),
        selected: formatHeight(
          isInRange || !selection.filters.has(column) ? counts[bin] / maxCount : 0,
        ),
        ...(isColored && { color: formatColor(column.getBinColor(bin)) }),
      });
    }));
    const count = counts.at(-1), fraction = count / column.codes.length;
    const bar = createBar("(missing)", count, fraction, MISSING_COLOR, !!isMissing, toggleMissing);
    replaceItems(missing, totals.at(-1) ? [bar] : []);
  };
}
