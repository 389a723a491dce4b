// The mapping from map coordinates to CSS pixels, and finding rows by their position in it.

import { clamp } from "./dom.js";
import { Signal } from "./signal.js";

const PADDING = 24; // pixels around the whole map
const MIN_ZOOM = 0.5, MAX_ZOOM = 1000;

export class Viewport extends Signal {
  width = 0;
  height = 0;

  constructor(dataset) {
    super();
    this.dataset = dataset;
    this.extent = [dataset.x, dataset.y].map((axis) => {
      let max = 0;
      for (let row = 0; row < axis.length; row++) max = Math.max(max, axis[row]);
      return max;
    });
    this.fit();
  }

  // Pixels per map unit.
  get scale() {
    const ratios = [this.width, this.height]
      .map((size, axis) => Math.max(1, size - 2 * PADDING) / (this.extent[axis] || 1));
    return this.zoom * Math.min(...ratios);
  }

  resize(width, height) {
    Object.assign(this, { width, height }).emit();
  }

  fit() {
    Object.assign(this, { zoom: 1, center: this.extent.map((size) => size / 2) }).emit();
  }

  pan(deltaX, deltaY) {
    const { center: [x, y], scale } = this;
    this.center = [x - deltaX / scale, y + deltaY / scale];
    this.emit();
  }

  // Keeps the map position under the given pixel fixed.
  zoomBy(factor, [x, y] = [this.width / 2, this.height / 2]) {
    const ratio = clamp(this.zoom * factor, MIN_ZOOM, MAX_ZOOM) / this.zoom;
    this.zoom *= ratio;
    this.pan((x - this.width / 2) * (1 - ratio), (y - this.height / 2) * (1 - ratio));
  }

  project(x, y) {
    const { center, scale } = this;
    return [this.width / 2 + (x - center[0]) * scale, this.height / 2 - (y - center[1]) * scale];
  }

  projectRow(row) {
    return this.project(this.dataset.x[row], this.dataset.y[row]);
  }

  contains([x, y]) {
    return x >= 0 && x < this.width && y >= 0 && y < this.height;
  }

  revealRow(row) {
    const [x, y] = this.projectRow(row);
    if (!this.contains([x, y])) this.pan(this.width / 2 - x, this.height / 2 - y);
  }

  // Returns the row of `mask` (of all rows, if null) that is nearest to a pixel, or -1.
  findNearestRow([pixelX, pixelY], maxDistance, mask) {
    const { dataset: { x, y }, scale } = this, [left, top] = this.project(0, 0);
    const targetX = (pixelX - left) / scale, targetY = (top - pixelY) / scale;
    let nearestRow = -1, bound = (maxDistance / scale) ** 2;
    for (let row = 0; row < x.length; row++) {
      const distance = (x[row] - targetX) ** 2 + (y[row] - targetY) ** 2;
      if (distance < bound && (!mask || mask[row])) [nearestRow, bound] = [row, distance];
    }
    return nearestRow;
  }

  // Returns the mask of the visible rows in a polygon. Filling it first makes each test a lookup.
  maskPolygon(vertices) {
    const { dataset: { x, y }, scale, width, height } = this, [left, top] = this.project(0, 0);
    const context = new OffscreenCanvas(width, height).getContext("2d", {
      willReadFrequently: true,
    });
    context.fill(new Path2D(`M${vertices.join("L")}Z`));
    const { data } = context.getImageData(0, 0, width, height), mask = new Uint8Array(x.length);
    for (let row = 0; row < x.length; row++) {
      const column = Math.floor(left + x[row] * scale), line = Math.floor(top - y[row] * scale);
      if (column < 0 || column >= width || line < 0 || line >= height) continue;
      mask[row] = data[4 * (line * width + column) + 3] >> 7;
    }
    return mask;
  }
}
