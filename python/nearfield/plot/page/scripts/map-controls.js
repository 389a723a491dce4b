// Pointer and key input on the map: pan, zoom, lasso, hover and click.

import { addClickHandlers, addKeyHandlers, getElement } from "./dom.js";
import { renderTooltip } from "./tooltip.js";

const HOVER_RADIUS = 10; // pixels
const MAX_CLICK_DISTANCE = 3;
const PAN_STEP = 80;
const ZOOM_STEP = 1.5;
const PIXELS_PER_WHEEL_LINE = 30;

export function connectMapControls(state) {
  const { selection, viewport, activeRow } = state;
  const map = getElement("map"), canvas = getElement("points"), outline = getElement("lasso-path");
  let drag = null; // { isLasso, path } while a button is down

  function getPosition(event) {
    const { left, top } = map.getBoundingClientRect();
    return [event.clientX - left, event.clientY - top];
  }

  // Prefers a selected row, since those are drawn on top.
  function findRow(position) {
    const row = viewport.findNearestRow(position, HOVER_RADIUS, selection.mask);
    return row < 0 && selection.mask ? viewport.findNearestRow(position, HOVER_RADIUS, null) : row;
  }

  function selectPolygon(vertices, description) {
    const mask = viewport.maskPolygon(vertices);
    selection.setFilter(map, { description, computeMask: () => mask });
  }

  function endDrag() {
    const finished = drag;
    drag = null;
    outline.setAttribute("points", "");
    return finished;
  }

  canvas.addEventListener("pointerdown", (event) => {
    if (event.button) return;
    canvas.setPointerCapture(event.pointerId);
    const isLasso = event.shiftKey || map.classList.contains("lasso");
    drag = { isLasso, path: [getPosition(event)] };
  });
  canvas.addEventListener("pointermove", (event) => {
    const position = getPosition(event);
    renderTooltip(state, drag ? -1 : findRow(position), position);
    if (!drag) return;
    const previous = drag.path.at(-1);
    drag.path.push(position);
    if (drag.isLasso) outline.setAttribute("points", drag.path.join(" "));
    else viewport.pan(position[0] - previous[0], position[1] - previous[1]);
  });
  canvas.addEventListener("pointerup", () => {
    if (!drag) return;
    const { isLasso, path } = endDrag(), [startX, startY] = path[0];
    if (path.every(([x, y]) => Math.hypot(x - startX, y - startY) <= MAX_CLICK_DISTANCE)) {
      activeRow.set(findRow(path[0]));
    } else if (isLasso) selectPolygon(path, "Lasso");
  });
  canvas.addEventListener("pointercancel", endDrag);
  canvas.addEventListener("pointerleave", () => renderTooltip(state, -1));
  canvas.addEventListener("wheel", (event) => {
    event.preventDefault();
    renderTooltip(state, -1);
    // A pinch on a trackpad arrives as small deltas with ctrlKey.
    const delta = event.deltaY * (event.deltaMode ? PIXELS_PER_WHEEL_LINE : 1);
    viewport.zoomBy(Math.exp(-delta / (event.ctrlKey ? 100 : 500)), getPosition(event));
  }, { passive: false });

  addKeyHandlers(map, {
    ArrowLeft: () => viewport.pan(PAN_STEP, 0),
    ArrowRight: () => viewport.pan(-PAN_STEP, 0),
    ArrowUp: () => viewport.pan(0, PAN_STEP),
    ArrowDown: () => viewport.pan(0, -PAN_STEP),
    "+": () => viewport.zoomBy(ZOOM_STEP),
    "=": () => viewport.zoomBy(ZOOM_STEP),
    "-": () => viewport.zoomBy(1 / ZOOM_STEP),
    "0": () => viewport.fit(),
    v: () => {
      const { width, height } = viewport;
      selectPolygon([[0, 0], [width, 0], [width, height], [0, height]], "View");
    },
  });
  addClickHandlers({
    lasso: ({ target }) => target.ariaPressed = map.classList.toggle("lasso"),
    reset: () => viewport.fit(),
  });
}
