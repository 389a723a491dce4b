"""The arguments of the commands on tables."""

from pathlib import Path

from ._common import (
    TABLE_FORMATS,
    Subparsers,
    add_command,
    add_output_option,
    add_single_output_option,
)
from ._table_options import (
    add_format_options,
    add_input_options,
    add_label_options,
    add_layout_options,
    add_min_confidence_option,
    add_result_options,
    add_save_model_option,
    add_show_option,
)


def add_table_commands(commands: Subparsers) -> None:
    _add_map_command(commands)
    _add_cluster_command(commands)
    _add_label_command(commands)
    _add_suggest_command(commands)
    _add_annotate_command(commands)
    _add_predict_command(commands)
    _add_audit_command(commands)
    _add_embed_command(commands)


def _add_map_command(commands: Subparsers) -> None:
    summary = "embed the rows of a file in a map that preserves their neighbors"
    add = add_command(commands, "map", "_tables:run_map", summary, has_seed=True)
    add_output_option(
        add,
        "a page (.html), an image (.png, .svg), coordinates (.csv, .parquet, .xlsx, .npy, "
        ".txt) or the graph (.edges)",
    )
    add("--color", metavar="COLUMN", help="color by this column, or a file of one value per row")
    add_show_option(add)
    add_result_options(add, "clusters")
    add_input_options(add, default_help=" (default: 1,797 handwritten digits)")
    add_layout_options(add)
    add(
        "--dimensions",
        type=int,
        choices=range(1, 17),
        default=2,
        metavar="N",
        help="embedding dimensions: up to 3, or 16 for largevis (default: 2)",
    )


def _add_cluster_command(commands: Subparsers) -> None:
    summary = "cluster the rows, and name the clusters"
    add = add_command(commands, "cluster", "_tables:run_cluster", summary, has_seed=True)
    add_output_option(add, f"the table, with a cluster column per level {TABLE_FORMATS}")
    add_result_options(add, "coordinates")
    add_input_options(add)
    add_layout_options(add)


def _add_label_command(commands: Subparsers) -> None:
    summary = "predict the missing labels in a column"
    add = add_command(commands, "label", "_labels:run_label", summary, has_seed=True)
    add_output_option(
        add, f"the table, with the predicted labels {TABLE_FORMATS}", is_required=False
    )
    add_label_options(add)
    add_min_confidence_option(add, 0)
    add_result_options(add, "clusters", "coordinates")
    add_input_options(add)


def _add_suggest_command(commands: Subparsers) -> None:
    summary = "choose the rows to label next"
    add = add_command(commands, "suggest", "_labels:run_suggest", summary, has_seed=True)
    add_single_output_option(
        add, f"a sheet to complete and pass to `label --labels` {TABLE_FORMATS}"
    )
    add("--count", type=int, default=100, metavar="N", help="number of rows (default: 100)")
    add("--random", action="store_true", help="a random sample, which measures the accuracy")
    add_label_options(add)
    add_input_options(add)


def _add_annotate_command(commands: Subparsers) -> None:
    summary = "label rows in a browser, with live predictions"
    add = add_command(commands, "annotate", "_labels:run_annotate", summary, has_seed=True)
    add_single_output_option(add, f"the table, with given and predicted labels {TABLE_FORMATS}")
    add("--target", required=True, metavar="COLUMN", help="the column of labels, which may be new")
    add("--port", type=int, default=0, metavar="N", help="port on 127.0.0.1 (default: a free one)")
    add("--no-browser", dest="open_browser", action="store_false", help="only print the URL")
    add_show_option(add)
    add_save_model_option(add)
    add_input_options(add)


def _add_predict_command(commands: Subparsers) -> None:
    summary = "apply a saved model to new rows"
    add = add_command(commands, "predict", "_predict:run_predict", summary)
    add("model", type=Path, metavar="MODEL", help="a file that --save-model wrote")
    add(
        "file",
        type=Path,
        metavar="FILE",
        help="rows with the model's columns; it may exceed memory",
    )
    add_output_option(add, f"the table, with the predictions {TABLE_FORMATS}")
    add_min_confidence_option(add, None)
    add("--encoder", metavar="DIRECTORY", help="the model's encoder, if it has moved")
    add_format_options(add)


def _add_audit_command(commands: Subparsers) -> None:
    summary = "find near-duplicates and likely label errors"
    add = add_command(commands, "audit", "_audit:run_audit", summary, has_seed=True)
    add_output_option(add, f"the table, with the findings {TABLE_FORMATS}")
    add("--target", metavar="COLUMN", help="the column of labels to check")
    add_input_options(add)


def _add_embed_command(commands: Subparsers) -> None:
    summary = "write the feature vectors of the rows"
    add = add_command(commands, "embed", "_tables:run_embed", summary, has_seed=True)
    add_output_option(add, f"the matrix (.npy), or the table with a vector column {TABLE_FORMATS}")
    add_input_options(add)
