"""The options that the commands on tables share."""

from pathlib import Path
from typing import Any

from ...neighbors._metrics import METRICS
from ._common import AddArgument, StoreOnce, add_read_options


def add_input_options(add: AddArgument, default_help: str = "") -> None:
    """Add the input file, and the options that select its features."""
    formats = (
        "a table (.csv, .tsv, .xlsx, .parquet, .jsonl), one text per line, vectors or a network"
    )
    add(
        "file",
        nargs="?" if default_help else None,
        type=Path,
        metavar="FILE",
        help=formats + default_help,
    )
    repeatable: dict[str, Any] = {"action": "append", "default": [], "metavar": "COLUMN"}
    add("--text", **repeatable, help="use only this text column as features; may be repeated")
    add("--vector", metavar="COLUMN", help="use only this column of vectors as features")
    add("--ignore", **repeatable, help="exclude from the features and the page; may be repeated")
    add(
        "--encoder",
        default="auto",
        metavar="MODEL",
        help="pretrained model for the text: auto (the default, which downloads one), none, a "
        "Hugging Face name or a directory",
    )
    add("--prompt", metavar="TEXT", help='prefix of each text for --encoder, such as "query: "')
    add(
        "--vectors",
        type=Path,
        metavar="FILE",
        help="word vectors for the text (default: trained on the text)",
    )
    add(
        "--metric",
        choices=METRICS,
        help="distance metric (default: euclidean; cosine for word vectors)",
    )
    add_format_options(add)


def add_format_options(add: AddArgument) -> None:
    add(
        "--format",
        choices=("table", "lines", "json", "words", "vectors", "edges"),
        help="format of a text file (default: detected from its name and first lines)",
    )
    add("--encoding", help="text encoding (default: detected)")
    add_read_options(add)


def add_layout_options(add: AddArgument) -> None:
    add("--clusters", type=int, metavar="N", help="number of clusters (default: automatic)")
    add(
        "--level",
        type=int,
        metavar="N",
        help="level of clusters, from 0, the coarsest (default: automatic)",
    )
    add(
        "--method",
        choices=("tsne", "largevis"),
        default="tsne",
        help="embedding algorithm (default: tsne)",
    )
    add(
        "--perplexity",
        type=float,
        help="effective number of neighbors (default: 30; largevis: 15)",
    )


def add_result_options(add: AddArgument, *additions: str) -> None:
    add(
        "--add",
        action="append",
        default=[],
        choices=additions,
        help="also write these columns to a table",
    )
    add_save_model_option(add)


def add_min_confidence_option(add: AddArgument, default: float | None) -> None:
    add(
        "--min-confidence",
        type=float,
        default=default,
        metavar="P",
        help="leave a label empty if its confidence is lower "
        f"(default: {'that of the model' if default is None else default})",
    )


def add_label_options(add: AddArgument) -> None:
    add("--target", metavar="COLUMN", help="the column of labels (with --labels, default: label)")
    add(
        "--labels",
        type=Path,
        action=StoreOnce,
        metavar="FILE",
        help="a completed sheet of `suggest`, or the labels file of a map's page",
    )


def add_save_model_option(add: AddArgument) -> None:
    add("--save-model", type=Path, metavar="MODEL", help="save a model for `nearfield predict`")


def add_show_option(add: AddArgument) -> None:
    add(
        "--show",
        action="append",
        default=[],
        metavar="COLUMN",
        help="include this column in the page, even if it is ignored or the table has more than "
        "40 columns; may be repeated",
    )
