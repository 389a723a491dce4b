"""The validated parameters of a `DatasetMap`, fixed when it is fitted."""

from dataclasses import dataclass
from typing import Any

from .._option_names import format_option
from .._validation import check_choice, check_integer


@dataclass(frozen=True)
class Settings:
    text_names: list[str]
    vector_name: str | None
    ignored_names: list[str]
    encoder: Any
    target: str | None
    color: Any
    word_vectors: Any
    metric: str | None
    method: str
    n_components: int
    perplexity: float | str
    n_clusters: int | None
    level: int | None
    seed: int
    n_jobs: int | None
    verbose: bool
    label_name: str | None = None  # a column other than `target` that `fill_labels` was called with

    def __post_init__(self) -> None:
        check_choice("method", self.method, ("tsne", "largevis"))
        if check_integer("n_components", self.n_components, 1, 16) > 3 and self.method == "tsne":
            remedy = format_option("method", "largevis")
            raise ValueError(f"t-SNE has at most 3 dimensions; for more, use {remedy}")
        for name in self.list_target_names():
            if name in self.text_names:
                raise ValueError(f"{name!r} cannot be both the text and the target")

    @property
    def run_options(self) -> dict[str, Any]:
        """The keyword arguments that every step takes."""
        return {"random_state": self.seed, "n_jobs": self.n_jobs}

    @property
    def has_named_encoder(self) -> bool:
        return self.encoder is not None and not (
            isinstance(self.encoder, str) and self.encoder in ("auto", "none")
        )

    def list_target_names(self) -> list[str]:
        return [name for name in (self.target, self.label_name) if name is not None]

    def list_column_names(self) -> list[str]:
        """Return the names that the user expects to be columns."""
        names = [self.vector_name, self.target, self.color, *self.text_names, *self.ignored_names]
        return [name for name in names if isinstance(name, str)]
