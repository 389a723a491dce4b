"""The arguments of `nearfield words`."""

from pathlib import Path

from ._common import Subparsers, add_command, add_output_option
from ._training import add_training_options


def add_words_commands(actions: Subparsers) -> None:
    output_formats = "native (.nf), or word2vec's text (.txt, .vec) or binary (.bin)"
    input_formats = "vectors in any format: native, word2vec, GloVe or fastText"
    add = add_command(
        actions, "train", "_words:run_train", "train word vectors on a corpus", has_seed=True
    )
    add("corpus", type=Path, metavar="CORPUS", help="one text per line; may be compressed")
    add_output_option(add, output_formats)
    add(
        "--architecture",
        choices=("skipgram", "cbow"),
        help="model architecture (default: skipgram)",
    )
    add_training_options(add, ("negative", "hierarchical"), "100", 5)
    add("--window", type=int, metavar="N", help="context words on each side (default: 5)")
    add(
        "--sample",
        type=float,
        metavar="FRACTION",
        help="frequency above which words are subsampled (default: automatic)",
    )
    add(
        "--phrases",
        action="store_true",
        default=None,
        help="merge frequent bigrams, such as new_york",
    )
    add(
        "--continue",
        dest="initial_model",
        type=Path,
        metavar="MODEL",
        help="continue training a native model",
    )

    add = add_command(actions, "similar", "_words:run_similar", "list the most similar words")
    add("vectors", type=Path, metavar="VECTORS", help=input_formats)
    add("words", nargs="+", metavar="WORD", help="query words")
    add("--plus", action="append", default=[], metavar="WORD", help="add this word to each query")
    add(
        "--minus",
        action="append",
        default=[],
        metavar="WORD",
        help="subtract this word from each query",
    )
    add("-k", type=int, default=10, help="number of results per query (default: 10)")

    add = add_command(
        actions,
        "evaluate",
        "_words:run_evaluate",
        "evaluate vectors on similarity and analogy data sets",
    )
    add("vectors", type=Path, metavar="VECTORS", help=input_formats)
    add(
        "tests",
        nargs="+",
        type=Path,
        metavar="FILE",
        help="word pairs with similarity scores, or analogies",
    )
    add(
        "--limit",
        type=int,
        default=300_000,
        metavar="N",
        help="use the first N words (default: 300000)",
    )

    add = add_command(actions, "convert", "_words:run_convert", "write vectors in another format")
    add("vectors", type=Path, metavar="VECTORS", help=input_formats)
    add_output_option(add, output_formats)
    add("--limit", type=int, metavar="N", help="keep the first N words")
