"""Determining the format of a file from its name and content."""

from ._dialect import is_delimited
from ._input_file import InputFile, TextFile
from ._largevis import detect_largevis_format
from ._number_parsing import PLAIN_NUMBER

TABLE_FORMATS = {
    "table": (".csv", ".tsv", ".tab"),
    "lines": (),
    "workbook": (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"),
    "parquet": (".parquet", ".pq"),
    "arrow": (".arrow", ".arrows", ".feather", ".ipc"),
    "h5ad": (".h5ad",),
    "json": (".jsonl", ".ndjson", ".json"),
    "array": (".npy",),
    "words": (".vec", ".bin", ".ftz", ".nf"),
}
TEXT_FORMATS = ("table", "lines", "json")


def detect_format(file: InputFile, *, tables_only: bool) -> str:
    """Return a key of TABLE_FORMATS or, unless `tables_only`, "sparse", "vectors" or "edges"."""
    suffix_format = get_suffix_format(file)
    if not tables_only:
        if file.path.suffix.lower() == ".npz":
            return "sparse"
        if suffix_format in (None, "table") and (result := detect_largevis_format(file)):
            return result
    return suffix_format or _detect_text_format(file.text)


def get_suffix_format(file: InputFile) -> str | None:
    return next((key for key in TABLE_FORMATS if file.suffix in TABLE_FORMATS[key]), None)


def is_json_lines(file: TextFile) -> bool:
    return all(line.startswith("{") and line.rstrip().endswith("}") for line in file.sample_lines)


def _detect_text_format(file: TextFile) -> str:
    lines = file.sample_lines
    if is_json_lines(file):
        return "json"
    rows = [line.split(" ") for line in map(str.strip, lines[1:])]
    has_vectors = all(len(row) > 5 and all(map(PLAIN_NUMBER.fullmatch, row[-5:])) for row in rows)
    has_words = not all(PLAIN_NUMBER.fullmatch(row[0]) for row in rows)
    if has_vectors and has_words and not lines[0].startswith('"'):
        return "words"
    return "table" if is_delimited(file) else "lines"
