"""Reading the columns of JSON Lines, or of a JSON document in any common layout."""

import json
import re
from collections.abc import Collection, Iterator
from contextlib import suppress
from itertools import chain, repeat
from typing import Any

from ._cells import RawColumn, convert_values
from ._header import make_unique_names
from ._input_file import InputFile

Record = dict[str, Any]

LINES_SUFFIXES = (".jsonl", ".ndjson")
MAX_FLATTENED_DEPTH = 8
MAX_ENVELOPE_DEPTH = 4
WHITESPACE = re.compile(r"\s*")


def read_json_columns(
    file: InputFile, line_offset: int = 0
) -> tuple[dict[str, RawColumn], list[str]]:
    """Return the columns and notes. Nested objects are flattened to names such as "user.age"."""
    text = file.text.data.decode()
    try:
        documents = _decode_documents(text)
        if len(documents) == 1 and (
            file.suffix not in LINES_SUFFIXES or type(documents[0]) is list
        ):
            records, notes = _extract_records(documents[0])
        else:
            records, notes = documents, []
        return _convert_records(records), notes
    except RecursionError:
        raise ValueError(f"{file.path} has a value that is nested too deeply") from None
    except json.JSONDecodeError as error:
        line_number = line_offset + error.lineno
        raise ValueError(f"{file.path}: line {line_number} is not JSON ({error.msg})") from None
    except ValueError as error:
        raise ValueError(f"{file.path}: {error}") from None


def _decode_documents(text: str) -> list[Any]:
    """Return the consecutive JSON values in `text`. A fraction keeps its spelling, as bytes."""
    decoder = json.JSONDecoder(parse_float=str.encode, parse_constant=str.encode, strict=False)
    if text.startswith("{") and text.partition("\n")[0].rstrip().endswith("}"):
        lines = list(filter(str.strip, text.split("\n")))
        with suppress(json.JSONDecodeError):  # one call is much faster, but hides the line number
            if len(documents := decoder.decode(f"[{','.join(lines)}]")) == len(lines):
                return list(documents)
    documents, offset = [], 0
    while (offset := WHITESPACE.match(text, offset).end()) < len(text):  # type: ignore[union-attr]
        document, offset = decoder.raw_decode(text, offset)
        documents.append(document)
    return documents


def _extract_records(document: Any) -> tuple[list[Any], list[str]]:
    if not isinstance(document, dict):
        return document if isinstance(document, list) else [document], []
    if isinstance(document.get("columns"), list) and _is_list_of(document.get("data"), list):
        return _convert_split_layout(document), []
    values = list(document.values())
    has_columns = _is_list_of(values, list) and len(set(map(len, values))) == 1
    if has_columns and not all(_is_list_of(value, dict) for value in values):
        return [dict(zip(document, row, strict=True)) for row in zip(*values, strict=True)], []
    has_equal_keys = _is_list_of(values, dict) and all(v.keys() == values[0].keys() for v in values)
    if len(values) > 1 and has_equal_keys:
        return _convert_nested_layout(document), []
    if arrays := dict(_find_record_arrays(document)):
        key = _select_record_array(arrays)
        return arrays[key], [f"read the records in {key!r}"]
    if _is_list_of(values, dict):
        return _convert_nested_layout(document), []
    return [document], []


def _is_list_of(value: object, item_type: type) -> bool:
    return isinstance(value, list) and set(map(type, value)) == {item_type}


def _convert_split_layout(document: Record) -> list[Record]:
    """Convert pandas' orient="split"."""
    names = make_unique_names(list(map(str, document["columns"])))
    if set(map(len, document["data"])) != {len(names)}:
        raise ValueError(f"each row in 'data' must have {len(names)} values, as 'columns' has")
    records = [dict(zip(names, row, strict=True)) for row in document["data"]]
    return _prepend_index(records, document.get("index"))


def _convert_nested_layout(document: dict[str, Record]) -> list[Record]:
    """Convert pandas' orient="columns" or orient="index": an object of objects."""
    inner_keys = list(dict.fromkeys(chain.from_iterable(document.values())))
    if len(inner_keys) * len(document) > 100 * sum(map(len, document.values())) + 10**6:
        raise ValueError("its objects share too few keys to be a table")
    rows = [list(map(inner.get, inner_keys)) for inner in document.values()]
    columns = list(zip(*rows, strict=True))

    def score_as_columns(lines: list[Any], row_keys: Collection[str]) -> tuple[bool, bool, int]:
        """Prefer columns of one type, then integer row keys, then more rows."""
        types = ({type(value) is str for value in line if value is not None} for line in lines)
        is_uniform = all(len(line_types) <= 1 for line_types in types)
        return is_uniform, all(map(str.isdecimal, row_keys)), len(row_keys)

    if score_as_columns(rows, inner_keys) >= score_as_columns(columns, document):
        return _prepend_index(
            [dict(zip(document, row, strict=True)) for row in columns], inner_keys
        )
    return _prepend_index(list(document.values()), list(document))


def _prepend_index(records: list[Record], index: object) -> list[Record]:
    """Add the row keys as a column, unless they are 0, 1, 2 and so on."""
    if not isinstance(index, list) or len(index) != len(records):
        return records
    if list(map(str, index)) == list(map(str, range(len(index)))):
        return records
    name = make_unique_names([*dict.fromkeys(chain.from_iterable(records)), "index"])[-1]
    return [{name: key} | record for key, record in zip(index, records, strict=True)]


def _find_record_arrays(envelope: Record, prefix: str = "") -> Iterator[tuple[str, list[Record]]]:
    for key, value in envelope.items():
        if _is_list_of(value, dict):
            yield prefix + key, value
        elif isinstance(value, dict) and prefix.count(".") < MAX_ENVELOPE_DEPTH:
            yield from _find_record_arrays(value, f"{prefix}{key}.")


def _select_record_array(arrays: dict[str, list[Record]]) -> str:
    """Return the key of the data. Other arrays may be schemas, links or related objects."""
    conventional = [key for key in ("data", "rows", "records", "results", "items") if key in arrays]
    longest, *others = sorted(arrays, key=lambda key: -len(arrays[key]))
    selected = conventional[0] if len(conventional) == 1 else longest
    for key in others if selected == longest else [longest]:
        has_equal_fields = arrays[key][0].keys() == arrays[selected][0].keys()
        if has_equal_fields or (not conventional and 2 * len(arrays[key]) > len(arrays[selected])):
            raise ValueError(
                f"it has records in both {selected!r} and {key!r}; save the ones to read as a "
                "file of their own"
            )
    return selected


def _convert_records(records: list[Any]) -> dict[str, RawColumn]:
    if _is_list_of(records, str):
        return {"text": convert_values(records)}
    if _is_list_of(records, list):
        records = [{str(number): item for number, item in enumerate(row, 1)} for row in records]
    if not records:
        raise ValueError("it is empty")
    if not _is_list_of(records, dict):
        raise ValueError("it must hold an object for each row")
    if dict in set(map(type, chain.from_iterable(map(dict.values, records)))):
        records = [dict(_flatten_record(record)) for record in records]
    keys = list(dict.fromkeys(chain.from_iterable(records)))
    if not keys or len(keys) * len(records) > 100 * sum(map(len, records)) + 10**6:
        raise ValueError("its objects share too few keys to be a table")
    columns = (convert_values(list(map(dict.get, records, repeat(key)))) for key in keys)
    return dict(zip(make_unique_names(keys), columns, strict=True))


def _flatten_record(record: Record, prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in record.items():
        if isinstance(value, dict) and prefix.count(".") < MAX_FLATTENED_DEPTH:
            yield from _flatten_record(value, f"{prefix}{key}.")
        else:
            yield prefix + key, value
