"""The training options of fastText. The timed scripts import this module, so it stays small."""

from ..environment import is_smoke_test


def get_fasttext_options(n_jobs: int) -> dict[str, int]:
    if is_smoke_test():
        # The default bucket count needs 800 MB. Each thread initializes a tenth of the weights, and
        # in a long-running process the uninitialized remainder can contain NaN.
        return {"thread": 10, "bucket": 1000, "verbose": 0}
    return {"thread": n_jobs, "verbose": 0}
