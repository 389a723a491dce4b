"""The parser, and the arguments that all command groups share."""

import argparse
from collections.abc import Callable
from pathlib import Path
from typing import Any, NoReturn, TypeAlias

AddArgument: TypeAlias = Callable[..., object]
Subparsers: TypeAlias = "argparse._SubParsersAction[Parser]"

TABLE_FORMATS = "(.csv, .parquet, .xlsx)"


class Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: error: {message} (see {self.prog} --help)\n")


class StoreOnce(argparse.Action):
    """Reject a repeated option, for which argparse would silently keep only the last value."""

    def __call__(
        self, parser: argparse.ArgumentParser, namespace: Any, values: Any, flag: str | None = None
    ) -> None:
        if getattr(namespace, self.dest) is not None:
            parser.error(f"{flag} may be given only once")
        setattr(namespace, self.dest, values)


def add_command_group(commands: Subparsers, name: str, summary: str) -> Subparsers:
    parser = commands.add_parser(name, help=summary, description=summary)
    return parser.add_subparsers(required=True, metavar="ACTION")


def add_command(
    commands: Subparsers, name: str, handler: str, summary: str, *, has_seed: bool = False
) -> AddArgument:
    parser = commands.add_parser(name, help=summary, description=summary)
    parser.set_defaults(handler=handler)
    add = parser.add_argument_group("execution").add_argument
    if has_seed:
        add("--seed", type=int, default=0, help="random seed (default: 0)")
    add("--jobs", type=int, default=-1, help="number of threads (default: all CPUs)")
    add("-q", "--quiet", action="store_true", help="print only results and errors")
    return parser.add_argument


def add_output_option(add: AddArgument, formats: str, *, is_required: bool = True) -> None:
    add(
        "-o",
        "--output",
        type=Path,
        action="append",
        default=[],
        required=is_required,
        metavar="OUT",
        help=f"{formats}; may be repeated",
    )


def add_read_options(add: AddArgument) -> None:
    add(
        "--header",
        action=argparse.BooleanOptionalAction,
        help="whether the first row holds the column names (default: detected)",
    )
    add(
        "--decimal",
        choices=(".", ","),
        metavar="MARK",
        help="decimal mark: . or , (default: detected)",
    )
    add(
        "--delimiter",
        type=lambda text: "\t" if text in ("tab", r"\t") else text,
        metavar="CHARACTER",
        help='cell delimiter of a text file, or "tab" (default: detected)',
    )
    add(
        "--sheet",
        metavar="NAME",
        help="worksheet (default: the visible one with the most filled cells)",
    )


def get_read_arguments(options: argparse.Namespace) -> dict[str, Any]:
    """Return the options that control how a table is read, as keyword arguments."""
    names = "encoding", "delimiter", "header", "decimal", "sheet"
    return {name: getattr(options, name) for name in names}


def add_single_output_option(add: AddArgument, help_text: str) -> None:
    add(
        "-o",
        "--output",
        type=Path,
        action=StoreOnce,
        nargs=1,
        required=True,
        metavar="OUT",
        help=help_text,
    )
