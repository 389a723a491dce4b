"""The options that the text models share."""

from ._common import AddArgument


def add_encoding_option(add: AddArgument) -> None:
    add("--encoding", help="text encoding (default: utf-8; detected for a table)")


def add_training_options(
    add: AddArgument, losses: tuple[str, ...], default_size: str, min_count: int
) -> None:
    """Add options named like the estimator's parameters. An omitted one keeps its default."""
    add_encoding_option(add)
    add("--loss", choices=losses, help=f"loss function (default: {losses[0]})")
    add("--vector-size", type=int, metavar="N", help=f"vector dimension (default: {default_size})")
    add(
        "--epochs",
        type=int,
        metavar="N",
        help="passes over the data (default: 5, or up to 50 for a small corpus)",
    )
    add(
        "--learning-rate",
        type=float,
        metavar="RATE",
        help="initial learning rate (default: automatic)",
    )
    add(
        "--min-count", type=int, metavar="N", help=f"minimum count of a word (default: {min_count})"
    )
    add("--negative", type=int, metavar="N", help="number of negative samples (default: 5)")
    add(
        "--subwords",
        type=int,
        nargs=2,
        metavar=("MIN", "MAX"),
        help="lengths of character n-grams, such as 3 6",
    )
    add(
        "--buckets",
        type=int,
        metavar="N",
        help="number of hash buckets for n-grams (default: 2000000)",
    )
    add(
        "--tokenizer",
        choices=("words", "ngrams", "whitespace"),
        help="words lowercases and segments; ngrams differs in Chinese, Japanese and Korean "
        "(default: words; ngrams for a classifier)",
    )
