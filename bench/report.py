"""Formatting of the results of a case as a table."""

from .case import Case, Isolation
from .measurement import Result

MEMORY_HEADERS = {Isolation.NONE: "", Isolation.SPAWN: "peak MB", Isolation.FORK: "added MB"}


class Report:
    """The table of one case. Each method prints its lines immediately."""

    def __init__(self, case: Case) -> None:
        self._case = case
        self._name_width = max(15, *map(len, case.implementations))
        self._stage_width = max(map(len, case.stages))

    def print_header(self, case_name: str, n_jobs: int) -> None:
        print(f"\n{case_name}: {self._case.data_name}, {n_jobs} thread{'s' * (n_jobs > 1)}")
        memory_header = MEMORY_HEADERS[self._case.isolation]
        columns = f"{'seconds':>10}{'ratio':>9}{'first':>10}{'set-up':>8}{memory_header:>9}"
        self._print_line("", "", f"{columns}  quality")

    def print_results(self, name: str, results: list[Result], baselines: list[Result]) -> None:
        for stage, result, baseline in zip(self._case.stages, results, baselines, strict=True):
            scores, ratio = dict(result.scores), result.best_seconds / baseline.best_seconds
            if unit := self._case.work_unit:
                scores[f"{unit}/s"] = scores[unit] / result.best_seconds
                ratio *= baseline.scores[unit] / scores[unit]
            memory = "" if result.megabytes is None else f"{result.megabytes:.0f}"
            quality = "  ".join(f"{key} {_format_score(value)}" for key, value in scores.items())
            self._print_line(
                name,
                stage,
                f"{result.best_seconds:10.4g}{ratio:8.1f}x{result.first_seconds:10.4g}"
                f"{result.setup_seconds:8.1f}{memory:>9}  {quality}",
            )

    def print_status(self, name: str, status: str) -> None:
        self._print_line(name, "", status)

    def _print_line(self, name: str, stage: str, text: str) -> None:
        line = f"  {name:{self._name_width}} {stage.ljust(self._stage_width)}{text}"
        print(line.rstrip(), flush=True)


def _format_score(value: float) -> str:
    return f"{value:.0f}" if abs(value) >= 1e5 else f"{value:.6g}"
