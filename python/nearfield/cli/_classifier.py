"""`nearfield classifier`."""

import sys
from argparse import Namespace
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from .._extras import require_extra
from .._files import check_output_path, get_content_suffix
from .._logging import CONTROL_CHARACTER, escape_control_characters, log_info
from .._validation import check_number
from ..text import TextClassifier
from ..text._classifier_model import check_exportable
from ..text._corpus import read_text_blocks
from ..text._labels import as_label_list
from ._arguments import get_read_arguments
from ._training import apply_training_options

if TYPE_CHECKING:
    from ..io._read import ReadOptions

SCORES_PER_BATCH = 2**20
LIST_SEPARATOR = "; "


def _get_table_source(options: Namespace, column_names: list[str]) -> tuple[Path, "ReadOptions"]:
    with require_extra("app"):
        from ..io._read import ReadOptions

    path = Path("/dev/stdin" if options.file == "-" else options.file)
    return path, ReadOptions(expected_names=column_names, **get_read_arguments(options))


def _read_examples(options: Namespace) -> tuple[Path, None] | tuple[list[str], list[str]]:
    """Return texts and their labels, or the path of a file of labeled lines and None."""
    if not options.text and options.target is None:
        return options.file, None
    if not options.text or options.target is None:
        raise ValueError("a table needs both --text and --target")
    path, read_options = _get_table_source(options, [*options.text, options.target])
    from ..workflow._text_examples import read_examples

    return read_examples(path, read_options, options.text, options.target, not options.quiet)


def run_train(options: Namespace) -> None:
    model = TextClassifier()
    apply_training_options(model, options)
    for path in options.output:
        if get_content_suffix(path) not in (".nf", ".bin"):
            raise ValueError(f"cannot write {path}: its name must end in .nf or .bin")
        if get_content_suffix(path) == ".bin":
            check_exportable(model.tokenizer)
        check_output_path(path, [options.file, options.pretrained])
    model.fit(
        *_read_examples(options),
        encoding=options.encoding or "utf-8",
        label_prefix=options.label_prefix,
    )
    log_info(
        not options.quiet,
        f"{len(model.classes_):,} labels; the last epoch's loss is {model.losses_[-1]:.3f}",
    )
    for path in options.output:
        model.save(path)
        log_info(not options.quiet, f"wrote {path}")


def _load_model(options: Namespace) -> tuple[TextClassifier, int, float]:
    """Return the model, k and the threshold. With only a threshold, k is the number of classes."""
    model = TextClassifier.load(options.model).set_params(n_jobs=options.jobs)
    if options.threshold is None:
        return model, 1 if options.k is None else options.k, 0.0
    threshold = check_number("--threshold", options.threshold, 0, 1)
    return model, len(model.classes_) if options.k is None else options.k, threshold


def run_test(options: Namespace) -> None:
    model, k, threshold = _load_model(options)
    precision, recall, text_count = model.evaluate(
        *_read_examples(options),
        k=k,
        threshold=threshold,
        encoding=options.encoding or "utf-8",
        label_prefix=options.label_prefix,
    )
    print(f"texts\t{text_count}\nprecision\t{precision:.4f}\nrecall\t{recall:.4f}")


def _is_table(options: Namespace) -> bool:
    if options.text:
        return True
    if options.file == "-" or not Path(options.file).is_file():  # a pipe can be read only once
        return False
    try:
        from ..workflow._text_examples import is_table_file
    except ModuleNotFoundError:  # lines of text do not need the extra "app"
        return False
    has_table_options = options.delimiter is not None or options.header is not None
    return has_table_options or is_table_file(Path(options.file), options.encoding)


def _read_batches(options: Namespace, is_table: bool, batch_size: int) -> Iterator[list[str]]:
    if is_table:
        path, read_options = _get_table_source(options, options.text)
        from ..workflow._text_examples import read_row_texts

        texts = read_row_texts(path, read_options, options.text, not options.quiet)
        yield from _split_batches(texts, batch_size)
        return
    if options.file == "-" and sys.stdin.isatty():
        yield from ([line] for line in sys.stdin)
        return
    for block in read_text_blocks(
        "/dev/stdin" if options.file == "-" else options.file, options.encoding or "utf-8"
    ):
        yield from _split_batches(block.split("\n")[:-1], batch_size)


def _split_batches(texts: list[str], batch_size: int) -> Iterator[list[str]]:
    return (texts[start : start + batch_size] for start in range(0, len(texts), batch_size))


def _predict_columns(
    model: TextClassifier, texts: list[str], k: int, threshold: float
) -> dict[str, Any]:
    """Return the columns of `-o`. If `k` exceeds 1, a cell lists several values."""
    labels, confidences = [], []
    for batch in _split_batches(texts, _get_batch_size(k)):
        for names, values, count in zip(*_predict(model, batch, k, threshold, True), strict=True):
            labels.append(LIST_SEPARATOR.join(map(str, names[:count])))
            confidences.append(LIST_SEPARATOR.join(f"{value:.4f}" for value in values[:count]))
    numbers = np.array([cell or "nan" for cell in confidences], float) if k == 1 else confidences
    return {"label": labels, "confidence": numbers}


def _get_batch_size(k: int) -> int:
    return 1 + SCORES_PER_BATCH // max(1, k)


def _predict(
    model: TextClassifier, texts: list[str], k: int, threshold: float, is_table: bool
) -> tuple[list[Any], list[list[float]], list[int]]:
    """Return each text's `k` labels, their probabilities, and how many reach `threshold`."""
    labels, probabilities = model.top_k(texts, k)
    label_counts = (probabilities >= threshold).sum(axis=1)
    if is_table:  # a row without text gets no label
        label_counts *= np.array([bool(text.strip()) for text in texts])
    return as_label_list(labels), probabilities.tolist(), label_counts.tolist()


def _write_predictions(options: Namespace) -> None:
    path, read_options = _get_table_source(options, options.text)
    from ..io._table_writer import check_table_suffix
    from ..workflow._text_examples import write_predictions

    check_table_suffix(options.output)
    check_output_path(options.output, [path, options.model])
    model, k, threshold = _load_model(options)
    write_predictions(
        path,
        read_options if _is_table(options) else replace(read_options, format="lines"),
        options.text,
        lambda texts: _predict_columns(model, texts, k, threshold),
        options.output,
        not options.quiet,
    )


def run_predict(options: Namespace) -> None:
    if options.output is not None:
        _write_predictions(options)
        return
    model, k, threshold = _load_model(options)
    field_format = "{}\t{:.4f}" if options.probabilities else "{}"
    needs_escaping = any(map(CONTROL_CHARACTER.search, map(str, model.classes_)))
    is_table = _is_table(options)
    for texts in _read_batches(options, is_table, _get_batch_size(k)):
        names, probabilities, label_counts = _predict(model, texts, k, threshold, is_table)
        if needs_escaping:
            names = [[escape_control_characters(str(name)) for name in row] for row in names]
        rows = zip(names, probabilities, label_counts, strict=True)
        lines = (
            "\t".join(map(field_format.format, row_names[:label_count], values))
            for row_names, values, label_count in rows
        )
        print("\n".join(lines), flush=True)
