// The preview of the row under the pointer.

import { clamp, createElement, getElement, truncateText } from "./dom.js";

const MAX_TOOLTIP_COLUMNS = 8;
const POINTER_OFFSET = 14; // pixels

// A negative `row` hides the tooltip.
export function renderTooltip({ dataset, viewport, liveColumns }, row, position) {
  const tooltip = getElement("tooltip");
  if ((tooltip.hidden = row < 0)) return;
  const lines = [...liveColumns, ...dataset.detailColumns]
    .filter((column) => column.getCell(row))
    .slice(0, MAX_TOOLTIP_COLUMNS)
    .map((column) => `${column.name}: ${truncateText(column.getCell(row), 80)}`);
  tooltip.replaceChildren(
    truncateText(dataset.textColumn?.getCell(row) ?? "", 400),
    ...[...lines, `row ${row + 1}`].map((line) => createElement("small", {}, line)),
  );
  const [x, y] = position, { offsetWidth: width, offsetHeight: height } = tooltip;
  const fitsRight = x + POINTER_OFFSET + width <= viewport.width;
  tooltip.style.left = `${
    Math.max(0, fitsRight ? x + POINTER_OFFSET : x - POINTER_OFFSET - width)
  }px`;
  tooltip.style.top = `${clamp(y + POINTER_OFFSET, 0, viewport.height - height)}px`;
}
