// The search box, which matches substrings of the table's cells and ignores case.

import { addKeyHandlers, getElement } from "./dom.js";
import { parseQuery } from "./query.js";

const ENTRIES_PER_CHUNK = 16_384; // keeps each string below the engine's maximum length

// Lowercasing maps a sigma by its position in the word, which would break prefixes.
const foldText = (text) => text.toLowerCase().normalize("NFC").replaceAll("ς", "σ");

// The folded entries of a column as a few long strings, which a regular expression scans quickly.
class ColumnIndex {
  constructor(column) {
    this.column = column;
    this.chunks = [];
    for (let first = 0; first < column.entries.length; first += ENTRIES_PER_CHUNK) {
      const end = Math.min(first + ENTRIES_PER_CHUNK, column.entries.length);
      const text = `${foldText(column.entries.joinRange(first, end))}\0`;
      const starts = new Uint32Array(end - first + 1);
      for (let index = 1; index < starts.length; index++) {
        starts[index] = text.indexOf("\0", starts[index - 1]) + 1;
      }
      this.chunks.push({ first, text, starts });
    }
  }

  // Sets `mask` for the rows that match the global regular expression `pattern`.
  markMatches(pattern, mask) {
    const { codes, entries } = this.column, entryMask = new Uint8Array(entries.length);
    for (const { first, text, starts } of this.chunks) {
      for (let index = 0; pattern.test(text); pattern.lastIndex = starts[index + 1]) {
        while (starts[index + 1] < pattern.lastIndex) index++;
        entryMask[first + index] = 1;
      }
    }
    for (let row = 0; row < mask.length; row++) mask[row] |= entryMask[codes[row]];
  }
}

export function connectSearch({ dataset, selection }) {
  const input = getElement("search");
  let indexes = null;

  function evaluateNode(node) {
    if (!node.text) {
      const [result, ...masks] = (node.all ?? node.any ?? [node.not]).map(evaluateNode);
      for (const mask of masks) {
        for (let row = 0; row < result.length; row++) {
          result[row] = node.all ? result[row] & mask[row] : result[row] | mask[row];
        }
      }
      if (node.not) { for (let row = 0; row < result.length; row++) result[row] ^= 1; }
      return result;
    }
    const escaped = foldText(node.text).replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");
    const pattern = new RegExp(escaped.replace(/\s+/g, "\\s+"), "g");
    const mask = new Uint8Array(dataset.rowCount);
    indexes ??= dataset.sourceColumns.map((column) => new ColumnIndex(column));
    for (const index of indexes) index.markMatches(pattern, mask);
    return mask;
  }

  let hasFilter = false;
  function applyQuery() {
    const tree = parseQuery(input.value);
    hasFilter = Boolean(tree);
    const filter = tree && { description: input.value, computeMask: () => evaluateNode(tree) };
    selection.setFilter(input, filter);
  }

  input.addEventListener("input", applyQuery);
  addKeyHandlers(input, { Enter: () => getElement("table").focus() });
  selection.subscribe(() => {
    if (hasFilter && !selection.filters.has(input)) [input.value, hasFilter] = ["", false];
  });
  applyQuery(); // for any text that was typed while the page loaded
}
