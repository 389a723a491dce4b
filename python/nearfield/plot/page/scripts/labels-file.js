// Writing and reading the labels file. workflow/_page_labels.py also reads it.

import { formatCsvCell, formatCsvFile, parseCsv, unescapeFormula } from "./csv.js";
import { readBytes } from "./payload.js";

const HEADER = "row,label,preview,row_hash,copies,hashed_columns,order_hash";
const PREVIEW_LENGTH = 40;

const collapseSpaces = (text) => text.slice(0, 10 * PREVIEW_LENGTH).replace(/\s+/g, " ").trim();

// Returns each row's hash as the file has it, and the rows of each hash.
function indexRowHashes() {
  const view = new DataView(readBytes("row-hashes").buffer), rowsByHash = new Map();
  const hashes = Array.from({ length: view.byteLength / 8 }, (_, row) => {
    const hash = `h${view.getBigUint64(8 * row).toString(16).padStart(16, "0")}`;
    rowsByHash.get(hash)?.push(row) ?? rowsByHash.set(hash, [row]);
    return hash;
  });
  return { hashes, rowsByHash };
}

// `labels` has pairs of row and label.
export function formatLabelsFile({ manifest, textColumn, sourceColumns }, labels) {
  const { hashes, rowsByHash } = indexRowHashes(), previewColumn = textColumn ?? sourceColumns[0];
  const columnsCell = formatCsvCell(JSON.stringify(manifest.hashedColumns));
  const lines = labels.map(([row, label]) => {
    const preview = [...collapseSpaces(previewColumn?.getCell(row) ?? "")].slice(0, PREVIEW_LENGTH);
    const cells = [label, preview.join("")].map(formatCsvCell), hash = hashes[row];
    return [row + 1, ...cells, hash, rowsByHash.get(hash).length, columnsCell, manifest.orderHash]
      .join(",");
  });
  return formatCsvFile(HEADER, lines);
}

function readRecords(text) {
  const [header, ...lines] = parseCsv(text), names = header.map((name) => name.trim());
  if (!names.includes("row") || !names.includes("label")) {
    throw new Error('it must have the columns "row" and "label"');
  }
  return lines
    .map((cells, index) => {
      const record = Object.fromEntries(
        names.map((name, column) => [name, cells[column]?.trim() ?? ""]),
      );
      const [row, label] = [Number(record.row) - 1, unescapeFormula(record.label)];
      return { ...record, row, label, location: `row ${index + 2}` };
    })
    .filter(({ label }) => label);
}

// Version 0.1.0 wrote the start of a row's text as `begins`, and no hash.
function matchByNumber({ rowCount, sourceColumns }, { row, begins, location }) {
  if (!Number.isInteger(row) || row < 0 || row >= rowCount) {
    throw new Error(`${location} has no row number from 1 to ${rowCount}`);
  }
  const prefix = collapseSpaces(begins ?? "").replace(/^'/, "");
  const hasPrefix = (column) =>
    collapseSpaces(column.getCell(row)).replace(/^'/, "").startsWith(prefix);
  if (prefix && !sourceColumns.some(hasPrefix)) throw new Error(`${location} is of another table`);
  return row;
}

// Returns `labels`, as pairs of row and label, and the number of records that identify no one row.
export function parseLabelsFile(dataset, text) {
  const { hashes, rowsByHash } = indexRowHashes(), { hashedColumns, orderHash } = dataset.manifest;
  const records = readRecords(text), labels = new Map();
  let skippedCount = 0;
  for (const record of records) {
    let row;
    if (record.row_hash === undefined) {
      row = matchByNumber(dataset, record);
    } else if (record.order_hash === orderHash && hashes[record.row] === record.row_hash) {
      row = record.row;
    } else if (hashedColumns.length && rowsByHash.get(record.row_hash)?.length === 1) {
      row = Number(record.copies) === 1 ? rowsByHash.get(record.row_hash)[0] : undefined;
    }
    if (row === undefined) skippedCount++;
    else if ((labels.get(row) ?? record.label) === record.label) labels.set(row, record.label);
    else throw new Error(`${record.location} gives row ${row + 1} of the table a second label`);
  }
  if (!labels.size) {
    throw new Error(skippedCount ? "its labels are of another table" : "it has no labels");
  }
  return { labels: [...labels], skippedCount };
}
