"""Measurement of one implementation's time, memory and quality in the current process."""

import resource
import sys
from dataclasses import dataclass
from statistics import fmean
from typing import Any

from .case import Case, Implementation, Isolation, Scores, Workloads
from .timing import time_call, time_runs


@dataclass(frozen=True)
class Result:
    best_seconds: float
    first_seconds: float
    setup_seconds: float
    megabytes: float | None  # see Isolation
    scores: Scores


def measure_implementation(
    case: Case,
    implementation: Implementation,
    data: Any,
    n_jobs: int,
    min_recall: float,
    scored_run_count: int,
) -> list[Result]:
    """Warm up, and return one result per stage of `case`."""
    if case.warm_up_row_count:
        next(implementation(data[: case.warm_up_row_count], n_jobs))()
    baseline_megabytes = _get_peak_megabytes() if case.isolation is Isolation.FORK else 0
    workloads = implementation(data, n_jobs)
    return [
        _measure_stage(case, workloads, data, min_recall, scored_run_count, baseline_megabytes)
        for _ in case.stages
    ]


def _measure_stage(
    case: Case,
    workloads: Workloads,
    data: Any,
    min_recall: float,
    scored_run_count: int,
    baseline_megabytes: float,
) -> Result:
    """Time the first workload whose recall is at least `min_recall`, or else the last one.

    The peak memory is read after the very first run, before any scoring.
    """
    peak_megabytes = 0.0
    run_scores: list[Scores] = []
    setup_seconds, workload = time_call(lambda: next(workloads))
    is_accepted = False

    def score_output(output: Any) -> bool:
        nonlocal peak_megabytes, workload, is_accepted
        peak_megabytes = peak_megabytes or _get_peak_megabytes()
        if len(run_scores) < scored_run_count:
            run_scores.append(case.score(data, output) if case.score and output is not None else {})
        if not is_accepted and run_scores[0].get("recall", 0) < min_recall:
            # Advancing the generator reconfigures the index, so do it only for a rejected workload.
            next_workload = next(workloads, None)
            if next_workload is not None:
                workload = next_workload
                return False
        is_accepted = True
        return True

    # A stage of a sequence, such as a click, cannot be repeated unless the policy allows it.
    min_run_count = scored_run_count if len(case.stages) == 1 else 1
    while not is_accepted:
        run_scores.clear()
        durations = time_runs(workload, case.repeat_policy, score_output, min_run_count)
    return Result(
        min(durations),
        durations[0],
        setup_seconds,
        None if case.isolation is Isolation.NONE else peak_megabytes - baseline_megabytes,
        {name: fmean(scores[name] for scores in run_scores) for name in run_scores[0]},
    )


def _get_peak_megabytes() -> float:
    bytes_per_unit = 1 if sys.platform == "darwin" else 1024
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * bytes_per_unit / 1e6
