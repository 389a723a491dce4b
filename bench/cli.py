"""Time nearfield and its peers, and score their results."""

import argparse
import sys
import textwrap
from pathlib import Path
from tempfile import TemporaryDirectory

from . import environment
from .data import INSTALL_INSTRUCTIONS
from .data.synthetic import install_synthetic_sources
from .runner import RunOptions, run_cases
from .suites import DEFAULT_SUITE, SUITES, load_suite, select_cases

SELECTION_HELP = f"""SUITE/PART selects the suite's cases whose names have that component, as in
toolbox/SVC or toolbox/small/SVC. The cases of {DEFAULT_SUITE} need no prefix:"""


def main() -> int:
    """Run the command line, and return its exit status."""
    parser = _build_parser()
    arguments = parser.parse_args()
    default_selectors = list(SUITES) if arguments.smoke or arguments.list else [DEFAULT_SUITE]
    environment.make_paths_absolute()
    # On tiny input, the spin-waits of OpenMP and BLAS threads would dominate the CPU time.
    n_jobs = arguments.jobs or (1 if arguments.smoke else 2)
    environment.set_thread_count(n_jobs)
    with TemporaryDirectory() as directory:
        if arguments.smoke:
            install_synthetic_sources(Path(directory))
        else:
            environment.set_paths(environment.TEXTS_VARIABLE, arguments.texts)
            environment.set_paths(environment.SPAM_VARIABLE, arguments.spam)
        try:
            case_ids = select_cases(arguments.selectors or default_selectors)
        except ValueError as error:
            parser.error(str(error))
        if arguments.list:
            print(*case_ids, sep="\n")
            return 0
        failures = run_cases(case_ids, RunOptions(arguments.only, n_jobs, arguments.scored))
    if failures:
        print(f"\n{len(failures)} of {len(case_ids)} cases failed:", *failures, file=sys.stderr)
    return 1 if failures else 0


def _build_parser() -> argparse.ArgumentParser:
    suite_lines = "\n".join(f"  {name:12}{summary}" for name, summary in SUITES.items())
    case_lines = textwrap.fill(
        " ".join(load_suite(DEFAULT_SUITE)),
        width=80,
        initial_indent="  ",
        subsequent_indent="  ",
        break_on_hyphens=False,
    )
    parser = argparse.ArgumentParser(
        prog="python -m bench",
        description=__doc__,
        epilog=f"suites:\n{suite_lines}\n\n{SELECTION_HELP}\n{case_lines}\n\n{INSTALL_INSTRUCTIONS}",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument(
        "selectors",
        nargs="*",
        metavar="SUITE|CASE",
        help=f"default: {DEFAULT_SUITE}, or all suites with --list or --smoke",
    )
    parser.add_argument("--list", action="store_true", help="print the case names and exit")
    parser.add_argument(
        "--smoke", action="store_true", help="check that the cases run, on tiny synthetic input"
    )
    parser.add_argument("--only", nargs="+", metavar="NAME", help="run only these implementations")
    parser.add_argument(
        "--jobs", type=_parse_positive_integer, help="thread count (default: 2; 1 with --smoke)"
    )
    parser.add_argument(
        "--scored",
        type=_parse_positive_integer,
        default=1,
        metavar="N",
        help="average the quality scores of N runs (default: 1)",
    )
    for flag, description in (
        ("--texts", "add cases to documents and text-map; a line is a label, a tab and a text"),
        ("--spam", "add cases to few_labels; the same format, with the labels spam and ham"),
    ):
        parser.add_argument(
            flag, nargs="+", type=Path, default=[], metavar="FILE", help=description
        )
    return parser


def _parse_positive_integer(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"must be a positive integer, got {text!r}")
    return int(text)
