// The cluster names on a map. Zooming in replaces them with those of the next finer level.

import { createElement, truncateText } from "./dom.js";

const AREA_PER_NAME = 7000; // square pixels
const MAX_NAMES = 120;
const MAX_NAME_LENGTH = 42;
const NAME_GAP = 5; // pixels
const NAME_SHIFTS = [0, -8, 8, -16, 16]; // the vertical offsets at which a name may avoid others

// Returns the finest level whose names are expected to fit. The whole map shows none that is finer
// than the default level.
export function chooseLevel({ levels, defaultLevel }, viewport) {
  const capacity = Math.min(
    viewport.width * viewport.height / AREA_PER_NAME,
    defaultLevel?.validCount,
  ) * Math.max(1, viewport.zoom) ** 2;
  return levels.findLast((level) => level.validCount <= capacity) ?? levels[0];
}

// Shows the names of the clusters that have a nonzero count. If two overlap, the larger one stays.
export function renderMapNames(container, viewport, level, counts) {
  const names = level.clusters
    .filter((code) => counts[code])
    .sort((a, b) => counts[b] - counts[a])
    .map((code) => ({ code, center: viewport.projectRow(level.anchorRows[code]) }))
    .filter(({ center }) => viewport.contains(center))
    .slice(0, MAX_NAMES);
  const elements = names.map(({ code }) =>
    createElement(
      "div",
      { className: "map-name" },
      truncateText(level.getName(code), MAX_NAME_LENGTH),
    )
  );
  container.replaceChildren(...elements);
  // All sizes are read before any position is written, so that the layout is computed once.
  const boxes = elements.map(({ offsetWidth: width, offsetHeight: height }, index) => {
    const [x, y] = names[index].center;
    const left = Math.max(0, Math.min(x - width / 2, viewport.width - width));
    return new DOMRect(left, y - height / 2, width + NAME_GAP, height + NAME_GAP);
  });
  const visibleBoxes = [];
  const isFree = (box) =>
    !visibleBoxes.some((other) =>
      box.left < other.right && other.left < box.right &&
      box.top < other.bottom && other.top < box.bottom
    );
  for (const [index, { x, y, width, height }] of boxes.entries()) {
    const box = NAME_SHIFTS.map((shift) => new DOMRect(x, y + shift, width, height)).find(isFree);
    if (box) {
      elements[index].style.translate = `${box.left}px ${box.top}px`;
      visibleBoxes.push(box);
    } else elements[index].remove();
  }
}
