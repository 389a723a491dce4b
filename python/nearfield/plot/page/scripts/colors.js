// Colors as 32-bit pixels of a little-endian ImageData, and the sequential color scale.

// Viridis without its extremes, which are hard to see on one of the two backgrounds.
const SCALE_STOPS = ["#5b3a9e", "#3e5fa8", "#2a84a0", "#1fa588", "#52c569", "#a5d836", "#f0cf1d"];

export function parseColor(hex) {
  const [red, green, blue] = hex.match(/\w\w/g).map((digits) => parseInt(digits, 16));
  return (0xff000000 | (blue << 16) | (green << 8) | red) >>> 0;
}

export const formatColor = (pixel) =>
  `rgb(${pixel & 255} ${(pixel >> 8) & 255} ${(pixel >> 16) & 255})`;

export const MISSING_COLOR = parseColor("#a9aeb8");

// Mixes `weight` / 256 of `source` into `target`. Red and blue share one multiplication.
export function blendPixels(target, source, weight) {
  const rest = 256 - weight;
  const redBlue = Math.imul(source & 0xff00ff, weight) + Math.imul(target & 0xff00ff, rest);
  const green = Math.imul(source & 0xff00, weight) + Math.imul(target & 0xff00, rest);
  return 0xff000000 | ((redBlue >>> 8) & 0xff00ff) | ((green >>> 8) & 0xff00);
}

export function getScaleColor(fraction) {
  const position = fraction * (SCALE_STOPS.length - 1);
  const index = Math.min(Math.floor(position), SCALE_STOPS.length - 2);
  const [low, high] = SCALE_STOPS.slice(index, index + 2).map(parseColor);
  return blendPixels(low, high, Math.round(256 * (position - index))) >>> 0;
}

export const getThemeColor = (name) =>
  parseColor(getComputedStyle(document.documentElement).getPropertyValue(`--${name}`));
