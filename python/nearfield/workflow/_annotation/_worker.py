"""A thread that computes a result for the latest revision, and skips the revisions in between."""

import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import Generic, TypeVar

Result = TypeVar("Result")


class RefreshWorker(Generic[Result]):
    """`compute` returns the result of the current state, and the future gets its exception."""

    def __init__(self, compute: Callable[[], Result]) -> None:
        self._compute, self._condition = compute, threading.Condition()
        self._requested_revision, self._completed_revision = 0, -1
        self._latest: Future[Result] = Future()
        self._waiters: list[tuple[int, Future[Result]]] = []
        self._is_closed = False
        self._thread = threading.Thread(target=self._run_loop, name="refresh", daemon=True)
        self._thread.start()

    def schedule_refresh(self, revision: int) -> None:
        """Announce that the state has reached `revision`."""
        with self._condition:
            self._requested_revision = max(self._requested_revision, revision)
            self._condition.notify()

    def request_result(self, revision: int) -> Future[Result]:
        """Return a future of the first result that covers `revision`."""
        with self._condition:
            if revision <= self._completed_revision:
                return self._latest
            future = Future[Result]()
            self._waiters.append((revision, future))
            return future

    def close(self) -> None:
        """Return once the last scheduled refresh is complete."""
        with self._condition:
            self._is_closed = True
            self._condition.notify()
        self._thread.join()

    def _wait_for_revision(self) -> int | None:
        with self._condition:
            while self._requested_revision == self._completed_revision:
                if self._is_closed:
                    return None
                self._condition.wait()
            return self._requested_revision

    def _run_loop(self) -> None:
        while (revision := self._wait_for_revision()) is not None:
            latest = Future[Result]()
            try:
                latest.set_result(self._compute())
            except Exception as error:
                latest.set_exception(error)
            with self._condition:
                self._latest, self._completed_revision = latest, revision
                ready = [future for needed, future in self._waiters if needed <= revision]
                self._waiters = [waiter for waiter in self._waiters if waiter[0] > revision]
            for future in filter(Future.set_running_or_notify_cancel, ready):
                if (failure := latest.exception()) is None:
                    future.set_result(latest.result())
                else:
                    future.set_exception(failure)
