// Drawing the map: the points, the cluster names, and the open row with its neighbors.

import { addClickHandlers, getElement } from "./dom.js";
import { chooseLevel, renderMapNames } from "./map-names.js";
import { Rasterizer } from "./rasterizer.js";
import { batchByFrame } from "./signal.js";

export function connectMapView(state) {
  const { dataset, selection, viewport, activeRow, colorColumn, columnChanged } = state;
  const container = getElement("map"), names = getElement("names");
  const rasterizer = new Rasterizer(dataset), countsByLevel = new Map();
  let arePointsStale = true, neighbors = [];
  let level = dataset.defaultLevel; // of the names

  // If the clusters of the names color the map, the colors follow them to another level.
  function updateLevel() {
    const previous = level;
    if (!level || !viewport.width) return;
    level = chooseLevel(dataset, viewport);
    if (colorColumn.value === previous) colorColumn.set(level);
  }

  function renderNames() {
    if (!level || names.hidden) return;
    if (!countsByLevel.has(level)) countsByLevel.set(level, level.countEntries(selection.mask));
    renderMapNames(names, viewport, level, countsByLevel.get(level));
  }

  function renderActiveRow() {
    const isOpen = activeRow.value >= 0, marker = getElement("active-marker");
    const [cx, cy] = isOpen ? viewport.projectRow(activeRow.value) : [0, 0];
    for (const [name, value] of Object.entries({ cx, cy, r: isOpen ? 7 : 0 })) {
      marker.setAttribute(name, value);
    }
    const lines = neighbors.map((row) => `M${cx},${cy}L${viewport.projectRow(row)}`);
    getElement("neighbor-lines").setAttribute("d", lines.join(""));
  }

  function renderMap() {
    if (arePointsStale) rasterizer.setPoints(colorColumn.value, selection.mask);
    arePointsStale = false;
    rasterizer.draw(getElement("points"), viewport);
    renderNames();
    renderActiveRow();
  }

  const scheduleRender = batchByFrame(renderMap);
  function invalidatePoints() {
    arePointsStale = true;
    scheduleRender();
  }

  viewport.subscribe(updateLevel);
  viewport.subscribe(scheduleRender);
  colorColumn.subscribe(invalidatePoints);
  columnChanged.subscribe((column) => {
    if (column === colorColumn.value || dataset.levels.includes(column)) invalidatePoints();
  });
  selection.subscribe(() => {
    countsByLevel.clear();
    invalidatePoints();
  });
  activeRow.subscribe((row) => {
    neighbors = row < 0 ? [] : dataset.findNeighbors(row);
    if (row >= 0) viewport.revealRow(row);
    renderActiveRow();
  });
  matchMedia("(prefers-color-scheme: dark)").addEventListener("change", scheduleRender);

  function updateSize() {
    const { clientWidth: width, clientHeight: height } = container;
    if (width !== viewport.width || height !== viewport.height) viewport.resize(width, height);
  }
  new ResizeObserver(updateSize).observe(container);
  updateSize();

  getElement("show-names").hidden = !dataset.levels.length;
  addClickHandlers({
    "show-names": ({ target }) => {
      target.ariaPressed = names.hidden;
      names.hidden = !names.hidden;
      renderNames();
    },
  });
}
