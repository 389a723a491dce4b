"""The arguments of `nearfield classifier`."""

from pathlib import Path

from ._common import (
    TABLE_FORMATS,
    AddArgument,
    Subparsers,
    add_command,
    add_output_option,
    add_read_options,
)
from ._training import add_encoding_option, add_training_options


def add_classifier_commands(actions: Subparsers) -> None:
    def add_table_options(add: AddArgument) -> None:
        add(
            "--text",
            action="append",
            default=[],
            metavar="COLUMN",
            help="read FILE as a table, with this column of text; may be repeated",
        )
        add_read_options(add)

    def add_example_options(add: AddArgument) -> None:
        add(
            "file",
            type=Path,
            metavar="FILE",
            help="a table, or lines such as: __label__spam Win cash now",
        )
        add_table_options(add)
        add("--target", metavar="COLUMN", help="label column of the table")
        add(
            "--label-prefix",
            default="__label__",
            metavar="TEXT",
            help="prefix of a label token (default: __label__)",
        )

    def add_model_options(add: AddArgument) -> None:
        add("model", type=Path, metavar="MODEL", help="native, or fastText's .bin or .ftz")
        add("-k", type=int, help="maximum number of labels per text (default: 1)")
        add("--threshold", type=float, metavar="P", help="minimum probability of a label")
        add_encoding_option(add)

    summary = "train a classifier on labeled texts"
    add = add_command(actions, "train", "_classifier:run_train", summary, has_seed=True)
    add_example_options(add)
    add_output_option(add, "native (.nf), or fastText's (.bin), which needs --tokenizer whitespace")
    losses = ("auto", "softmax", "hierarchical", "negative", "one_vs_all")
    add_training_options(add, losses, "16 to 128, by the number of classes", 1)
    add("--word-ngrams", type=int, metavar="N", help="maximum length of word n-grams (default: 2)")
    add("--pretrained", type=Path, metavar="VECTORS", help="initial word vectors")
    add(
        "--no-calibrate",
        dest="calibrate",
        action="store_false",
        help="skip the calibration of probabilities, which takes additional training runs",
    )

    add = add_command(
        actions, "test", "_classifier:run_test", "evaluate a classifier on labeled texts"
    )
    add_model_options(add)
    add_example_options(add)

    add = add_command(
        actions,
        "predict",
        "_classifier:run_predict",
        "predict labels for each line or row of a file",
    )
    add_model_options(add)
    add("file", nargs="?", default="-", metavar="FILE", help="default: standard input")
    add_table_options(add)
    add(
        "-o",
        "--output",
        type=Path,
        metavar="OUT",
        help=f"write the table with its labels {TABLE_FORMATS}",
    )
    add("--probabilities", action="store_true", help="print the probability after each label")
