"""The commands and their arguments."""

from ... import __version__
from ._classifier import add_classifier_commands
from ._common import Parser, add_command_group, get_read_arguments
from ._tables import add_table_commands
from ._words import add_words_commands

__all__ = ["build_parser", "get_read_arguments"]


def build_parser() -> Parser:
    """Return the parser. It sets `handler` to the "module:function" that runs the command."""
    parser = Parser(prog="nearfield", description="Map, cluster and label tables and texts.")
    parser.add_argument("--version", action="version", version=f"nearfield {__version__}")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    add_table_commands(commands)
    add_words_commands(
        add_command_group(commands, "words", "train, query, evaluate and convert word vectors")
    )
    add_classifier_commands(
        add_command_group(commands, "classifier", "train, test and use a text classifier")
    )
    return parser
