"""Each command and an equivalent script, start-up included. Names are COMMAND/ROW_COUNT."""

from collections.abc import Callable
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from ..adapters import scripts
from ..case import Case, Workloads
from ..data import corpora, datasets
from ..environment import limit_size
from ..processes import run_module
from ..timing import RepeatPolicy

ROW_COUNTS = 300, 3000, 30_000
REPEAT_POLICY = RepeatPolicy(5, max_total_seconds=2)


class Command(NamedTuple):
    arguments: str
    peer_name: str
    peer_module: str
    peer_script: Callable[[int], None]
    prerequisite: str | None = None  # the command whose output this one reads


COMMANDS = {
    "map": Command("map rows.npy -o map.npy", "manifolds-rs", "manifolds_rs", scripts.map_rows),
    "cluster": Command(
        "cluster texts.csv --text text --encoder none -o out.csv",
        "scikit-learn",
        "sklearn",
        scripts.cluster_texts,
    ),
    "label": Command(
        "label texts.csv --text text --encoder none --target category -o out.csv",
        "scikit-learn",
        "sklearn",
        scripts.label_texts,
    ),
    "words/train": Command(
        "words train corpus.txt --epochs 5 -o words.bin",
        "gensim",
        "gensim",
        scripts.train_word_vectors,
    ),
    "words/similar": Command(
        "words similar words.bin the",
        "gensim",
        "gensim",
        scripts.print_similar_words,
        "words/train",
    ),
    "classifier/train": Command(
        "classifier train labeled.txt -o model.nf", "fastText", "fasttext", scripts.train_classifier
    ),
    "classifier/test": Command(
        "classifier test model.nf labeled.txt",
        "fastText",
        "fasttext",
        scripts.evaluate_classifier,
        "classifier/train",
    ),
    "classifier/predict": Command(
        "classifier predict model.nf corpus.txt",
        "fastText",
        "fasttext",
        scripts.print_predictions,
        "classifier/train",
    ),
}


def build_cases() -> dict[str, Case]:
    return {
        f"{name}/{row_count}": Case(
            f"{row_count:,} rows of {'fashion50' if name == 'map' else 'glosses'}",
            partial(_write_inputs, command, limit_size(row_count, 150)),
            {"nearfield": _prepare_nearfield, command.peer_name: _prepare_peer},
            repeat_policy=REPEAT_POLICY,
        )
        for name, command in COMMANDS.items()
        for row_count in ROW_COUNTS
    }


def _write_inputs(command: Command, row_count: int) -> Command:
    """Write the files that `command` reads to the working directory, and return `command`."""
    if "rows.npy" in command.arguments:
        np.save("rows.npy", datasets.load_fashion50().X[-row_count:])
        return command
    lines = corpora.load_glosses().path.read_text().splitlines()[:row_count]
    categories, texts = zip(*(line.split(" ", 1) for line in lines), strict=True)
    Path("labeled.txt").write_text("\n".join(lines))
    Path("corpus.txt").write_text("\n".join(texts))
    partial_labels = pd.Series(categories[:100]).reindex(range(row_count))
    pd.DataFrame({"text": texts, "category": partial_labels}).to_csv("texts.csv", index=False)
    if command.prerequisite:
        _run_nearfield(COMMANDS[command.prerequisite])
    return command


def _run_nearfield(command: Command) -> None:
    run_module("nearfield", *command.arguments.split())


def _run_peer(command: Command, n_jobs: int) -> None:
    run_module(scripts.__name__, command.peer_script.__name__, str(n_jobs))


def _prepare_nearfield(command: Command, n_jobs: int) -> Workloads:
    yield partial(_run_nearfield, command)


def _prepare_peer(command: Command, n_jobs: int) -> Workloads:
    if find_spec(command.peer_module) is None:
        message = f"No module named {command.peer_module!r}"
        raise ModuleNotFoundError(message, name=command.peer_module)
    if command.prerequisite:
        _run_peer(COMMANDS[command.prerequisite], n_jobs)
    yield partial(_run_peer, command, n_jobs)
