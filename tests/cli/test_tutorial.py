"""The scripts and commands of docs/tutorial.md run as written, on a generated data set."""

import re
import runpy
import shlex
import sys
from pathlib import Path

import numpy as np
import pandas as pd

from nearfield.cli import main

TUTORIAL = Path(__file__).parents[2] / "docs" / "tutorial.md"
KEYWORDS = {
    "card_arrival": "card delivery mail arrive waiting shipped",
    "exchange_rate": "exchange rate currency euro dollar conversion",
    "change_pin": "pin code change reset forgot digits",
    "request_refund": "refund purchase merchant return item order",
}
COMMON_WORDS = ["please", "help", "today", "bank", "account", "why", "when", "app"]


def write_tickets(path, seed):
    """Write a file with the columns and the line endings of Banking77."""
    rng = np.random.default_rng(seed)
    categories = rng.choice(list(KEYWORDS), 300)
    texts = [
        " ".join([*rng.choice(KEYWORDS[category].split(), 4), *rng.choice(COMMON_WORDS, 3)])
        for category in categories
    ]
    texts[0] = f'\n{texts[0]},  "quoted"'
    table = pd.DataFrame({"text": texts, "category": categories})
    table.to_csv(path, index=False, lineterminator="\r\n")


def extract_blocks(language):
    return re.findall(rf"```{language}\n(.*?)```", TUTORIAL.read_text("utf-8"), re.DOTALL)


def test_tutorial_runs_as_written(monkeypatch, capsys):
    monkeypatch.setenv("OMP_NUM_THREADS", "1")  # on so few rows, more threads only add CPU time
    for script in extract_blocks("py"):
        Path(script.splitlines()[0].removeprefix("# ")).write_text(script)

    subcommands = []
    for index, line in enumerate("".join(extract_blocks("sh")).splitlines()):
        match shlex.split(line):
            case ["curl", "-fO", url]:
                write_tickets(url.rpartition("/")[2], seed=index)
            case ["python", *arguments]:
                monkeypatch.setattr(sys, "argv", arguments)
                runpy.run_path(arguments[0], run_name="__main__")
            case ["nearfield", *arguments]:
                assert main(arguments) == 0, line
                subcommands.append(arguments[0])
            case _:
                raise AssertionError(f"unsupported command: {line}")

    assert subcommands == ["map", "cluster", "suggest", "suggest", "label", "audit", "predict"]
    output = capsys.readouterr().out
    assert "labels: 400 given, 0 corrected, 0 confirmed, 50 predicted" in output
    accuracies = re.findall(r"^(?:filled rows|next week): ([\d.]+)% correct$", output, re.MULTILINE)
    assert len(accuracies) == 2
    assert min(map(float, accuracies)) > 95
    assert pd.read_csv("predicted.csv")["label"].notna().mean() > 0.5
