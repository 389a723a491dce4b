// The selected rows: the intersection of the lasso, the search and the filters.

import { Signal } from "./signal.js";

export function listRows(mask) {
  const rows = new Uint32Array(mask.length);
  let count = 0;
  for (let row = 0; row < mask.length; row++) if (mask[row]) rows[count++] = row;
  return rows.subarray(0, count);
}

// Emits true after the user changes a filter, and false if only the filtered values have changed.
export class Selection extends Signal {
  // By owner. A filter has a `description`, `computeMask()`, and any state of its owner.
  filters = new Map();

  constructor(rowCount) {
    super();
    this.rowCount = rowCount;
    this.#update(false);
  }

  // A null filter removes that of `owner`.
  setFilter(owner, filter) {
    if (filter) this.filters.set(owner, { ...filter, mask: filter.computeMask() });
    else if (!this.filters.delete(owner)) return;
    this.#update(true);
  }

  // Evaluates the filter of a column again, after its values have changed.
  refreshFilter(column) {
    const filter = this.filters.get(column);
    if (!filter) return;
    filter.mask = filter.computeMask();
    this.#update(false);
  }

  clear() {
    this.filters.clear();
    this.#update(true);
  }

  // Returns the mask of all other filters, in which the chart of `owner` counts; null means all.
  getMaskWithout(owner) {
    return this.filters.has(owner) ? this.#intersectMasks(owner) : this.mask;
  }

  #intersectMasks(excludedOwner) {
    let result = null;
    for (const [owner, { mask }] of this.filters) {
      if (owner === excludedOwner) continue;
      if (!result) result = mask.slice();
      else for (let row = 0; row < mask.length; row++) result[row] &= mask[row];
    }
    return result;
  }

  #update(isUserChange) {
    this.mask = this.#intersectMasks(null);
    this.rows = listRows(this.mask ?? new Uint8Array(this.rowCount).fill(1));
    this.emit(isUserChange);
  }
}
