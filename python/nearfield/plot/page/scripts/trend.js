// The trend of each cluster over a column of dates.

const MIN_Z_SCORE = 3; // with a hundred themes, about one false finding in four summaries
const MIN_EXPECTED_COUNT = 5; // of a theme in each half, for the normal approximation

// Returns the counts of `rows` by cluster and date bin, and the total of each bin.
export function countByPeriod(level, dateColumn, rows) {
  const binCount = dateColumn.bins.starts.length;
  const binByEntry = new Int32Array(dateColumn.entries.length).fill(-1);
  for (let bin = 0; bin < binCount; bin++) binByEntry.fill(bin, ...dateColumn.getEntryRange(bin));
  const counts = Array.from(level.titles, () => new Uint32Array(binCount));
  const totals = new Uint32Array(binCount);
  for (const row of rows) {
    const bin = binByEntry[dateColumn.codes[row]];
    if (bin < 0) continue;
    counts[level.codes[row]][bin]++;
    totals[bin]++;
  }
  const first = totals.findIndex(Boolean), end = totals.findLastIndex(Boolean) + 1;
  const trimBins = (values) => values.subarray(first, end);
  return end ? { first, counts: counts.map(trimBins), totals: trimBins(totals) } : null;
}

// Compares a cluster's fraction of the rows in the two halves of the period, by a two-proportion
// z-test. `direction` is 1 or -1 if the change is unlikely to be chance, and otherwise 0.
export function compareHalves(counts, totals) {
  const middle = Math.floor(totals.length / 2);
  const sumHalves = (values) =>
    [values.subarray(0, middle), values.subarray(middle)]
      .map((half) => half.reduce((sum, value) => sum + value, 0));
  const [earlyCount, lateCount] = sumHalves(counts), [earlyTotal, lateTotal] = sumHalves(totals);
  if (!earlyTotal) return null;
  const early = earlyCount / earlyTotal, late = lateCount / lateTotal;
  const pooled = (earlyCount + lateCount) / (earlyTotal + lateTotal);
  const error = Math.sqrt(pooled * (1 - pooled) * (1 / earlyTotal + 1 / lateTotal));
  const isSignificant = pooled * Math.min(earlyTotal, lateTotal) >= MIN_EXPECTED_COUNT &&
    Math.abs(late - early) > MIN_Z_SCORE * error;
  return { early, late, direction: isSignificant ? Math.sign(late - early) : 0 };
}
