// The user's labels and cluster names in the form that every storage exchanges:
// { labels: [[label, [row, ...]], ...], clusterNames: [[level, title, name], ...] }.
// A change has the same form. In it, an empty label or name is a deletion.

export function groupByLabel(pairs) {
  const rowsByLabel = new Map();
  for (const [row, label] of pairs) {
    rowsByLabel.get(label)?.push(row) ?? rowsByLabel.set(label, [row]);
  }
  return [...rowsByLabel];
}

export const listLabelPairs = (groups) =>
  groups.flatMap(([label, rows]) => rows.map((row) => [row, label]));

export function applyChanges(annotations, changes) {
  const labels = new Map(), names = new Map();
  for (const change of [annotations, ...changes]) {
    for (const [row, label] of listLabelPairs(change.labels ?? [])) labels.set(row, label);
    for (const record of change.clusterNames ?? []) {
      names.set(record.slice(0, 2).join("\0"), record);
    }
  }
  return {
    labels: groupByLabel(labels).filter(([label]) => label),
    clusterNames: [...names.values()].filter(([, , name]) => name),
  };
}
