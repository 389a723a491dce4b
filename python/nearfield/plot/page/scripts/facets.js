// The linked charts of the sidebar, and the color menu. A chart is the legend of its column.

import { createBarChart } from "./bar-chart.js";
import { createElement, getElement } from "./dom.js";
import { createHistogram } from "./histogram.js";
import { batchByFrame } from "./signal.js";

const INITIALLY_OPEN_COUNT = 4;

// Only an open chart is computed.
function createFacet(column, state) {
  const body = createElement("div");
  const facet = createElement("details", {}, createElement("summary", {}, column.name), body);
  const renderChart = (column.bins ? createHistogram : createBarChart)(body, column, state);
  const scheduleRender = batchByFrame(() => facet.open && renderChart());
  facet.addEventListener("toggle", scheduleRender);
  state.selection.subscribe(scheduleRender);
  state.colorColumn.subscribe(scheduleRender);
  state.columnChanged.subscribe((changed) => changed === column && scheduleRender());
  return facet;
}

function connectColorMenu({ dataset, liveColumns, colorColumn }) {
  const menu = getElement("color"), columns = [...dataset.columns, ...liveColumns, null];
  const getTitle = (column) =>
    dataset.levels.includes(column) ? `${column.name} (${column.validCount})` : column?.name;
  menu.append(...columns.map((column) => new Option(getTitle(column) ?? "(nothing)")));
  const updateMenu = () => menu.selectedIndex = columns.indexOf(colorColumn.value);
  menu.addEventListener("change", () => colorColumn.set(columns[menu.selectedIndex]));
  colorColumn.subscribe(updateMenu);
  updateMenu();
}

export function connectFacets(state) {
  const { dataset, liveColumns, colorColumn } = state;
  const tableColumns = dataset.columns.filter((column) => !dataset.levels.includes(column));
  const isInformative = (column) => column.kind !== "text" && column.entries.length > 1;
  const columns = [
    ...tableColumns.filter(isInformative),
    ...liveColumns,
    ...tableColumns.filter((column) => !isInformative(column)),
  ];
  const facets = new Map(columns.map((column) => [column, createFacet(column, state)]));
  for (const column of tableColumns.filter(isInformative).slice(0, INITIALLY_OPEN_COUNT)) {
    facets.get(column).open = true;
  }
  getElement("facets").append(...facets.values());

  function revealLegend() {
    const facet = facets.get(colorColumn.value);
    if (!facet) return;
    facet.open = true;
    getElement("facets").prepend(facet);
    getElement("sidebar").scrollTop = 0;
  }
  colorColumn.subscribe(revealLegend);
  revealLegend();
  connectColorMenu(state);
}
