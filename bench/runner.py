"""Execution of cases: process isolation, skipped peers and failures."""

import time
import traceback
import warnings
from collections.abc import Sequence
from contextlib import chdir
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from itertools import groupby
from tempfile import TemporaryDirectory
from typing import Any

from .adapters import JIT_COMPILED_PEERS, is_peer_unavailable
from .case import Isolation
from .environment import is_smoke_test
from .measurement import Result, measure_implementation
from .processes import call_in_child_process
from .report import Report
from .suites import CaseId, get_case
from .timing import SINGLE_RUN

RECALL_TOLERANCE = 0.002  # a peer's recall may be this much lower than the baseline's
COOLDOWN_SECONDS = 0.2  # for the previous implementation's threads to stop spinning


@dataclass(frozen=True)
class RunOptions:
    implementation_names: Sequence[str] | None  # None selects all
    n_jobs: int
    scored_run_count: int


def run_cases(case_ids: Sequence[CaseId], options: RunOptions) -> list[str]:
    """Run the cases, print their results, and return the names of those that failed.

    Each suite gets a new interpreter, so that another suite's heap and threads cannot affect its
    measurements. A smoke test uses one interpreter for all suites.
    """
    batches = groupby(case_ids, key=lambda case_id: is_smoke_test() or case_id.suite)
    return [
        failure
        for _, batch in batches
        for failure in call_in_child_process(partial(_run_batch, list(batch), options))
    ]


def _run_batch(case_ids: Sequence[CaseId], options: RunOptions) -> list[str]:
    warnings.simplefilter("ignore")
    failures = []
    for _, suite_case_ids in groupby(case_ids, key=lambda case_id: case_id.suite):
        for case_index, case_id in enumerate(suite_case_ids):
            with TemporaryDirectory() as directory, chdir(directory):
                if not _run_case(case_id, options, is_first_in_suite=case_index == 0):
                    failures.append(str(case_id))
            _load_data.cache_clear()
    return failures


def _run_case(case_id: CaseId, options: RunOptions, is_first_in_suite: bool) -> bool:
    """Measure each selected implementation, and return whether none failed."""
    case = get_case(case_id)
    selected_names = options.implementation_names or case.implementations
    names = [name for name in case.implementations if name in selected_names]
    if not names:
        return True
    report = Report(case)
    report.print_header(str(case_id), options.n_jobs)
    try:
        if case.isolation is not Isolation.NONE and not is_smoke_test():
            # Fill the disk cache, so that building the data affects no memory measurement.
            call_in_child_process(partial(_preload_data, case_id))
        if case.isolation is not Isolation.SPAWN or is_smoke_test():
            _preload_data(case_id)
    except Exception as error:
        return _report_error(report, "(input)", error)

    succeeded, min_recall = True, 0.0
    baselines: list[Result] = []
    for name in names:
        if is_smoke_test() and name in JIT_COMPILED_PEERS and not options.implementation_names:
            report.print_status(name, "skipped: JIT compilation takes minutes; --only selects it")
            continue
        # A smoke test covers each suite's isolation once, to avoid an interpreter start per case.
        is_isolated = not is_smoke_test() or (is_first_in_suite and name == names[0])
        isolation = case.isolation if is_isolated else Isolation.NONE
        measure = partial(_measure, case_id, name, isolation, options, min_recall)
        try:
            if isolation is Isolation.NONE:
                time.sleep(0 if is_smoke_test() else COOLDOWN_SECONDS)
                results = measure()
            else:
                results = call_in_child_process(measure, isolation.name.lower())
        except Exception as error:
            succeeded &= _report_error(report, name, error)
            continue
        if not baselines:
            baselines = results
            if case.match_recall:
                min_recall = results[0].scores["recall"] - RECALL_TOLERANCE
        report.print_results(name, results, baselines)
    return succeeded


def _report_error(report: Report, name: str, error: Exception) -> bool:
    """Print `error`, and return whether it only means that a peer is unavailable."""
    if is_peer_unavailable(error):
        report.print_status(name, f"skipped: {error}")
        return True
    report.print_status(name, f"FAILED: {type(error).__name__}")
    traceback.print_exception(error)
    return False


@lru_cache(maxsize=1)
def _load_data(case_id: CaseId) -> Any:
    return get_case(case_id).load_data()


def _preload_data(case_id: CaseId) -> None:
    _load_data(case_id)


def _measure(
    case_id: CaseId, name: str, isolation: Isolation, options: RunOptions, min_recall: float
) -> list[Result]:
    """Measure the implementation `name`. Cases hold closures, so a child process gets their IDs."""
    case = replace(get_case(case_id), isolation=isolation)
    if is_smoke_test():
        case = replace(case, repeat_policy=SINGLE_RUN)
    return measure_implementation(
        case,
        case.implementations[name],
        _load_data(case_id),
        options.n_jobs,
        min_recall,
        options.scored_run_count,
    )
