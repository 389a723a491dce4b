// The printable summary of the selected rows: themes with their sizes, typical rows and trends.

import { formatColor, parseColor } from "./colors.js";
import {
  addClickHandlers,
  addKeyHandlers,
  createElement,
  createSwatch,
  formatCount,
  formatInteger,
  formatPercent,
  getElement,
  setVariables,
} from "./dom.js";
import { describeBins } from "./histogram.js";
import { renderMapNames } from "./map-names.js";
import { Rasterizer } from "./rasterizer.js";
import { compareHalves, countByPeriod } from "./trend.js";
import { Viewport } from "./viewport.js";

const MAX_DEFAULT_THEMES = 30;
const MAX_THEMES = 200;
const EXAMPLE_COUNT = 3;
const PAPER_THEME = { background: parseColor("#ffffff"), faded: parseColor("#dcdfe5") };
const DIRECTION_TEXTS = { 1: "▲ rising", 0: "", [-1]: "▼ falling" };

// Returns distinct texts for each cluster: of its typical rows if they are selected, then of others.
function collectExamples({ dataset, selection }, level) {
  const examples = level.titles.map(() => new Set()), attemptCounts = level.titles.map(() => 0);
  const typicalRows = level.typicalRows.filter((row) => selection.mask?.[row] ?? true);
  for (const rows of [typicalRows, selection.rows]) {
    for (const row of rows) {
      const code = level.codes[row];
      if (examples[code].size < EXAMPLE_COUNT && attemptCounts[code]++ < 10 * EXAMPLE_COUNT) {
        examples[code].add(dataset.describeRow(row, 220));
      }
    }
  }
  return examples;
}

function createTrendCell(counts, totals) {
  const maxCount = Math.max(1, ...counts), change = compareHalves(counts, totals);
  const bars = Array.from(
    counts,
    (count) => setVariables(createElement("div"), { fraction: count / maxCount }),
  );
  return createElement(
    "td",
    {},
    createElement("div", { className: "trend" }, ...bars),
    change ? `${formatPercent(change.early, 1)} → ${formatPercent(change.late, 1)} ` : "",
    createElement("b", {}, DIRECTION_TEXTS[change?.direction ?? 0]),
  );
}

function renderThemes(state, level, codes, counts, trend) {
  const examples = collectExamples(state, level), rowCount = state.selection.rows.length;
  const lines = codes.slice(0, MAX_THEMES).map((code) => {
    const color = formatColor(level.getColor(code));
    const items = [...examples[code]].map((text) => createElement("li", {}, text));
    const name = createElement("strong", {}, createSwatch(color), level.getName(code));
    const size = `${formatInteger(counts[code])} (${formatPercent(counts[code] / rowCount, 1)})`;
    const line = createElement(
      "tr",
      {},
      createElement("td", {}, name, createElement("ul", {}, ...items)),
      createElement("td", {}, size, createElement("div", { className: "size-bar" })),
      trend ? createTrendCell(trend.counts[code], trend.totals) : "",
    );
    return setVariables(line, { color, fraction: counts[code] / counts[codes[0]] });
  });
  const headers = ["Theme and typical rows", "Rows", ...(trend ? ["Trend"] : [])]
    .map((text) => createElement("th", {}, text));
  getElement("themes").replaceChildren(
    createElement("thead", {}, createElement("tr", {}, ...headers)),
    createElement("tbody", {}, ...lines),
  );
}

function describeSummary({ selection }, themeCount, dateColumn, trend) {
  const filters = [...selection.filters.values()].map(({ description }) => description);
  const sentences = [
    `${formatCount(selection.rows.length, "row")} in ${formatCount(themeCount, "theme")}.`,
  ];
  if (filters.length) {
    sentences.push(`Selected from ${formatInteger(selection.rowCount)} by: ${filters.join("; ")}.`);
  }
  if (themeCount > MAX_THEMES) sentences.push(`The ${MAX_THEMES} largest are listed.`);
  if (trend) {
    const period = describeBins(dateColumn, trend.first, trend.first + trend.totals.length - 1);
    sentences.push(
      `A trend shows the rows per ${dateColumn.bins.unit} of ${dateColumn.name} (${period}), ` +
        "and the theme's share of the first and the second half of that period.",
    );
  }
  return sentences.join(" ");
}

function renderOverview({ dataset, selection }, level, counts, theme) {
  const container = getElement("summary-map"), [canvas, names] = container.children;
  const viewport = new Viewport(dataset), rasterizer = new Rasterizer(dataset);
  viewport.resize(container.clientWidth, container.clientHeight);
  rasterizer.setPoints(level, selection.mask);
  rasterizer.draw(canvas, viewport, { pixelRatio: 2, theme });
  renderMapNames(names, viewport, level, counts);
}

export function connectSummary(state) {
  const { levels, columns } = state.dataset, summary = getElement("summary");
  if ((getElement("open-summary").hidden = !levels.length)) return;
  const levelMenu = getElement("summary-level"), dateMenu = getElement("summary-date");
  const dateColumns = columns.filter((column) => column.kind === "date");
  levelMenu.append(...levels.map((level) => new Option(formatInteger(level.validCount))));
  levelMenu.selectedIndex = Math.max(
    0,
    levels.slice(0, levels.indexOf(state.dataset.defaultLevel) + 1)
      .findLastIndex((level) => level.validCount <= MAX_DEFAULT_THEMES),
  );
  dateMenu.append(...dateColumns.map((column) => new Option(column.name)));
  dateMenu.parentElement.hidden = !dateColumns.length;
  getElement("summary-map").append(createElement("canvas"), createElement("div"));

  function renderSummary(theme) {
    if (summary.hidden) return;
    const level = levels[levelMenu.selectedIndex], dateColumn = dateColumns[dateMenu.selectedIndex];
    const counts = level.countEntries(state.selection.mask);
    const codes = level.clusters.filter((code) => counts[code]).sort((a, b) =>
      counts[b] - counts[a]
    );
    const trend = dateColumn && countByPeriod(level, dateColumn, state.selection.rows);
    getElement("summary-caption").textContent = describeSummary(
      state,
      codes.length,
      dateColumn,
      trend,
    );
    renderOverview(state, level, counts, theme);
    renderThemes(state, level, codes, counts, trend);
  }

  function showSummary(isVisible) {
    summary.hidden = !isVisible;
    getElement("explorer").hidden = isVisible;
    renderSummary();
    getElement(isVisible ? "close-summary" : "open-summary").focus();
  }

  summary.addEventListener("change", () => renderSummary());
  window.addEventListener("beforeprint", () => renderSummary(PAPER_THEME));
  window.addEventListener("afterprint", () => renderSummary());
  // Not on `summary`, since a click on its text moves the focus to the body. The window receives
  // a key only if no shortcut has handled it.
  addKeyHandlers(window, { Escape: () => !summary.hidden && showSummary(false) });
  addClickHandlers({
    "open-summary": () => showSummary(true),
    "close-summary": () => showSummary(false),
    print: () => window.print(),
  });
}
