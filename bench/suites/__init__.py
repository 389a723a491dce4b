"""The suites, and selection of cases by name. Each suite module defines `build_cases()`."""

from collections.abc import Iterable
from functools import cache
from importlib import import_module
from typing import NamedTuple

from ..case import Case

DEFAULT_SUITE = "peers"
SUITES = {
    "peers": "the main algorithms and their fastest peers, each in a new process",
    "audit": "near-duplicates beside SemHash's method, and label errors",
    "calls": "the other functions and their usual peers, at three input sizes",
    "clusters": "multilevel clustering and Leiden, beside EVoC, UMAP with HDBSCAN, and igraph",
    "commands": "each command and an equivalent script, start-up included",
    "documents": "the quality of text embeddings and of fill_labels",
    "encoder": "the sentence encoder and ONNX Runtime, and the neighbors that it finds",
    "few_labels": "semi-supervised methods and supervised baselines",
    "growth": "time and added memory on 30,000 and 300,000 rows",
    "labels": "suggested labels beside random ones, and the estimated accuracy",
    "networks": "Bayesian network queries and Q-learning",
    "page": "building the HTML explorer, and its latency in Chromium",
    "scaling": "the main calls on 1 to 16 threads",
    "toolbox": "fit and predict of each supervised model and of scikit-learn's",
}


class CaseId(NamedTuple):
    suite: str
    name: str  # components that are separated by slashes

    def __str__(self) -> str:
        return self.name if self.suite == DEFAULT_SUITE else f"{self.suite}/{self.name}"


@cache
def load_suite(suite: str) -> dict[str, Case]:
    """Import only this suite, so that the imports of others add nothing to the peak memory."""
    return import_module(f"{__name__}.{suite}").build_cases()


def get_case(case_id: CaseId) -> Case:
    return load_suite(case_id.suite)[case_id.name]


def select_cases(selectors: Iterable[str]) -> list[CaseId]:
    """Return the matching cases in order. Raise ValueError if a selector matches none."""
    case_ids = []
    for selector in selectors:
        suite, *components = selector.split("/")
        if suite not in SUITES:
            suite, components = DEFAULT_SUITE, [selector]
        names = [name for name in load_suite(suite) if set(components) <= set(name.split("/"))]
        if not names:
            raise ValueError(f"no suite or case matches {selector!r}; --list prints the names")
        case_ids += [CaseId(suite, name) for name in names]
    return list(dict.fromkeys(case_ids))
