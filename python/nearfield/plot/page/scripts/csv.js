// Writing and reading CSV, with the formula escaping of io/_formulas.py.

const FORMULA = /^'*\s*[=+\-@]/;
const SIGNED_NUMBER = /^'*\s*[-+]\p{Sc}?(\d[\d.,]*|[.,]\d+)(e[-+]?\d+)?\s*[%\p{Sc}]?\s*$/iu;

const isFormula = (text) => FORMULA.test(text) && !SIGNED_NUMBER.test(text);

// A leading apostrophe prevents a spreadsheet from evaluating the cell.
export const formatCsvCell = (text) =>
  `"${isFormula(text) ? "'" : ""}${text.replaceAll('"', '""')}"`;

export const unescapeFormula = (
  text,
) => (text[0] === "'" && isFormula(text) ? text.slice(1) : text);

// Without the byte order mark, Excel decodes the file with the system code page.
export const formatCsvFile = (header, lines) =>
  new Blob(["\ufeff", ...[header, ...lines].map((line) => `${line}\r\n`)], { type: "text/csv" });

// Returns the cells of each line. The delimiter is the first one in the header, since a spreadsheet
// may have saved the file with semicolons or tabs.
export function parseCsv(text) {
  const delimiter = text.match(/[,;\t]/)?.[0] ?? ",";
  const cell = new RegExp(
    `(?:"([^"]*(?:""[^"]*)*)"|([^${delimiter}\\r\\n]*))(${delimiter}|\\r\\n?|\\n|$)`,
    "y",
  );
  const lines = [[]];
  while (cell.lastIndex < text.length) {
    const [, quoted, plain, separator] = cell.exec(text);
    if (plain?.startsWith('"')) throw new Error(`row ${lines.length} has an unclosed quote`);
    lines.at(-1).push(plain ?? quoted.replaceAll('""', '"'));
    if (separator !== delimiter) lines.push([]);
  }
  return lines;
}
