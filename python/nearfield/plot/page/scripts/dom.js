// Creating elements, formatting counts, and handling keys and downloads.

const IME_KEY_CODE = 229;

export const getElement = (id) => document.getElementById(id);

// User text enters the document only through `children`, as text nodes, or as a property's value.
export function createElement(tag, properties = {}, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

export const createSpan = (className, text) => createElement("span", { className }, text);

export function createSwatch(color) {
  const swatch = createSpan("swatch", "");
  swatch.style.background = color;
  return swatch;
}

export function setVariables(element, variables) {
  for (const [name, value] of Object.entries(variables)) {
    element.style.setProperty(`--${name}`, value);
  }
  return element;
}

// Replaces the children of `container`. If one had the focus, the one at its index receives it.
export function replaceItems(container, items) {
  const index = [...container.children].indexOf(document.activeElement);
  container.replaceChildren(...items);
  if (index >= 0) items[Math.min(index, items.length - 1)]?.focus({ preventScroll: true });
}

const integerFormat = new Intl.NumberFormat("en");
export const formatInteger = (count) => integerFormat.format(count);
export const formatCount = (count, noun) =>
  `${formatInteger(count)} ${noun}${count === 1 ? "" : "s"}`;
export const formatPercent = (fraction, digits = 0) => `${(100 * fraction).toFixed(digits)}%`;
export const truncateText = (text, maxLength) =>
  text.length > maxLength ? `${text.slice(0, maxLength).toWellFormed()}…` : text;
export const clamp = (value, min, max) => Math.max(min, Math.min(max, value));

// Calls handlers[key](event), unless that returns false. Letters are lowercase, and "Mod+" is the
// prefix of Ctrl or Command. During IME composition, keys belong to the input method; Safari ends
// the composition before keydown, and reports it only through keyCode.
export function addKeyHandlers(target, handlers) {
  target.addEventListener("keydown", (event) => {
    if (event.isComposing || event.keyCode === IME_KEY_CODE || event.altKey) return;
    const key = event.key.length === 1 ? event.key.toLowerCase() : event.key;
    const handler = handlers[event.ctrlKey || event.metaKey ? `Mod+${key}` : key];
    if (!handler || handler(event) === false) return;
    event.preventDefault();
    event.stopPropagation();
  });
}

export function addClickHandlers(handlersById) {
  for (const [id, handler] of Object.entries(handlersById)) {
    getElement(id).addEventListener("click", handler);
  }
}

export function downloadBlob(blob, fileName) {
  const href = URL.createObjectURL(blob);
  createElement("a", { href, download: fileName }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

export function showMessage(text, isWarning = false) {
  Object.assign(getElement("message"), {
    textContent: text,
    className: isWarning ? "warning" : "",
  });
}
