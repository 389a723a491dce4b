// Drawing points into a pixel buffer. Without a GPU, this is far faster than WebGL or canvas paths.

import { blendPixels, getThemeColor, MISSING_COLOR } from "./colors.js";
import { clamp } from "./dom.js";

const SUBPIXEL_BITS = 2, SUBPIXELS = 1 << SUBPIXEL_BITS; // positions along each side of a pixel
const MAX_RADIUS = 4.5; // CSS pixels
const MIN_RADIUS = 0.6;
const MAX_EMPHASIZED_ROWS = 500;
const OPACITY = 0.85;

// Returns an antialiased disk for each subpixel position, as pairs of buffer offset and weight.
// The disks are padded to one length, so that the loop over a disk has no mispredicted branch.
function buildSprites(radius, stride) {
  const extent = Math.ceil(radius + 0.5);
  const disks = Array.from({ length: SUBPIXELS ** 2 }, (_, phase) => {
    const centerX = (phase % SUBPIXELS + 0.5) / SUBPIXELS - 0.5;
    const centerY = (Math.floor(phase / SUBPIXELS) + 0.5) / SUBPIXELS - 0.5, pairs = [];
    for (let y = -extent; y <= extent; y++) {
      for (let x = -extent; x <= extent; x++) {
        const coverage = Math.min(1, radius + 0.5 - Math.hypot(x - centerX, y - centerY));
        if (coverage > 0.1) pairs.push(y * stride + x, Math.round(256 * OPACITY * coverage));
      }
    }
    return pairs;
  });
  const length = Math.max(...disks.map((disk) => disk.length));
  const sprites = new Int32Array(disks.length * length);
  for (const [phase, disk] of disks.entries()) sprites.set(disk, phase * length);
  return sprites;
}

// Draws the points from `start` up to `end`. `frame` maps them to subpixels, and has the bounds.
function drawPoints(pixels, stride, sprites, frame, { x, y, colors }, start, end) {
  const [left, top, scale, min, maxX, maxY] = frame, length = (sprites.length / SUBPIXELS ** 2) | 0;
  for (let index = start; index < end; index++) {
    const subX = left + x[index] * scale, subY = top - y[index] * scale;
    if (subX < min || subX >= maxX || subY < min || subY >= maxY) continue;
    const column = subX | 0, line = subY | 0, color = colors[index];
    const center = (line >> SUBPIXEL_BITS) * stride + (column >> SUBPIXEL_BITS);
    const first = ((line & (SUBPIXELS - 1)) * SUBPIXELS + (column & (SUBPIXELS - 1))) * length;
    for (let pair = first; pair < first + length; pair += 2) {
      const offset = center + sprites[pair];
      pixels[offset] = blendPixels(pixels[offset], color, sprites[pair + 1]);
    }
  }
}

// Returns the rows in a fixed random order, so that the last class does not occlude the others.
function shuffleRows(rowCount) {
  const order = new Uint32Array(rowCount);
  for (let index = 0, seed = 1; index < rowCount; index++) {
    seed = (Math.imul(seed, 1664525) + 1013904223) | 0;
    const other = Math.floor((seed >>> 0) / 2 ** 32 * (index + 1));
    order[index] = order[other];
    order[other] = index;
  }
  return order;
}

export class Rasterizer {
  constructor(dataset) {
    this.dataset = dataset;
    this.order = shuffleRows(dataset.rowCount);
  }

  // Stores the points in draw order, so that a redraw reads memory sequentially. The three layers
  // are the rows outside `mask`, those with a missing value in `column`, and the others.
  setPoints(column, mask) {
    const { order, dataset: { x, y, palette, rowCount } } = this;
    // Fixed array types keep the loops optimized when the column changes.
    const codes = new Int32Array(column?.codes ?? rowCount), missingColor = MISSING_COLOR | 0;
    const entryColors = new Int32Array(column?.getEntryColors() ?? palette);
    const isSelected = mask ?? new Uint8Array(rowCount).fill(1);
    const layers = new Uint8Array(rowCount), starts = new Uint32Array(4);
    for (let row = 0; row < rowCount; row++) {
      layers[row] = isSelected[row] * (2 - (entryColors[codes[row]] === missingColor));
      starts[layers[row] + 1]++;
    }
    for (let layer = 1; layer < starts.length; layer++) starts[layer] += starts[layer - 1];
    const points = {
      x: new Uint16Array(rowCount),
      y: new Uint16Array(rowCount),
      colors: new Int32Array(rowCount),
    };
    Object.assign(this, { points, layerStarts: [...starts] });
    for (let position = 0; position < rowCount; position++) {
      const row = order[position], index = starts[layers[row]]++;
      points.x[index] = x[row];
      points.y[index] = y[row];
      points.colors[index] = entryColors[codes[row]];
    }
  }

  // `theme` can override the "background" and "faded" colors of the style sheet.
  draw(canvas, viewport, { pixelRatio = devicePixelRatio, theme = {} } = {}) {
    const width = Math.round(viewport.width * pixelRatio);
    const height = Math.round(viewport.height * pixelRatio);
    if (!width || !height) return;
    if (canvas.width !== width || canvas.height !== height) {
      Object.assign(canvas, { width, height });
    }
    // A point that is up to `extent` outside the canvas is drawn whole, into a margin of the buffer.
    const extent = Math.ceil(MAX_RADIUS * pixelRatio) + 1, margin = 2 * extent;
    const stride = width + 2 * margin;
    if (this.image?.width !== stride || this.image.height !== height + 2 * margin) {
      this.image = new ImageData(stride, height + 2 * margin);
    }
    const pixels = new Int32Array(this.image.data.buffer);
    pixels.fill(theme.background ?? getThemeColor("background"));

    const scale = viewport.scale * pixelRatio * SUBPIXELS;
    const [left, top] = viewport.project(0, 0).map((offset) =>
      (offset * pixelRatio + margin) * SUBPIXELS
    );
    const bounds = [extent, margin + width + extent, margin + height + extent]
      .map((bound) => bound * SUBPIXELS);
    const frame = Float64Array.of(left, top, scale, ...bounds);
    const { points, layerStarts, dataset: { rowCount } } = this;
    points.colors.fill(theme.faded ?? getThemeColor("faded"), 0, layerStarts[1]);
    const baseRadius = 0.22 * Math.min(viewport.width, viewport.height) / rowCount ** 0.48;
    for (let layer = 0; layer < 3; layer++) {
      const [start, end] = layerStarts.slice(layer);
      const isEmphasized = layer && end - start < Math.min(MAX_EMPHASIZED_ROWS, rowCount / 4);
      const minRadius = isEmphasized ? 2.5 : MIN_RADIUS;
      const radius = clamp(baseRadius * viewport.zoom ** 0.55, minRadius, MAX_RADIUS);
      drawPoints(
        pixels,
        stride,
        buildSprites(radius * pixelRatio, stride),
        frame,
        points,
        start,
        end,
      );
    }
    canvas.getContext("2d", { alpha: false }).putImageData(this.image, -margin, -margin);
  }
}
