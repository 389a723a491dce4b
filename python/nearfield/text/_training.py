"""The base of Word2Vec and TextClassifier: parameters, pickling and training options."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import fields
from typing import TYPE_CHECKING, Any, ClassVar, Literal, Self

import numpy as np

from .. import _core
from .._runtime import RandomState, draw_seed
from .._validation import check_integer, check_number
from ._features import Ngrams
from ._native_format import VERSION, Content, check_version

if TYPE_CHECKING:
    from sklearn.utils import Tags

LOSSES = {"hierarchical": 1, "negative": 2, "softmax": 3, "one_vs_all": 4}  # as in fastText's files
MAX_VECTOR_SIZE = 2**14
UNSAVED_PARAMETERS = ("pretrained", "n_jobs", "verbose")  # machine-specific


def is_auto(value: object) -> bool:
    return isinstance(value, str) and value == "auto"


def check_flag(name: str, value: object) -> None:
    """Reject non-boolean values that would be truthy by accident, such as "no"."""
    if not isinstance(value, int | np.integer | np.bool_ | None):
        raise TypeError(f"{name} must be True or False; got {value!r}")


class TextModel:
    """The base of dataclasses that implement scikit-learn's estimator interface.

    It does not inherit from `BaseEstimator`, whose import often takes longer than training.
    """

    __dataclass_fields__: ClassVar[dict[str, Any]]
    vector_size: int | Literal["auto"]
    epochs: int | Literal["auto"]
    learning_rate: float | Literal["auto"]
    loss: str
    negative: int
    random_state: RandomState
    verbose: bool

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """Return the parameters of the estimator.

        Parameters
        ----------
        deep : bool, default=True
            Ignored, because no parameter is an estimator.

        Returns
        -------
        parameters : dict
            The value of each constructor parameter, by name.
        """
        return {field.name: getattr(self, field.name) for field in fields(self)}

    def set_params(self, **parameters: object) -> Self:
        """Set parameters of the estimator.

        Parameters
        ----------
        **parameters : dict
            The new values, by constructor parameter name.

        Returns
        -------
        self : object
            The estimator.
        """
        if unknown := parameters.keys() - self.get_params():
            raise ValueError(f"{type(self).__name__} has no parameter {min(unknown)!r}")
        vars(self).update(parameters)
        return self

    def __repr__(self) -> str:
        field_reprs = ((field, repr(getattr(self, field.name))) for field in fields(self))
        changed = (
            f"{field.name}={text}" for field, text in field_reprs if text != repr(field.default)
        )
        return f"{type(self).__name__}({', '.join(changed)})"

    def __sklearn_is_fitted__(self) -> bool:
        return "losses_" in vars(self)

    def __sklearn_tags__(self) -> "Tags":
        from sklearn.utils import InputTags, Tags, TargetTags

        input_tags = InputTags(two_d_array=False, string=True)
        return Tags(
            estimator_type=None, target_tags=TargetTags(required=False), input_tags=input_tags
        )

    def __getstate__(self) -> dict[str, Any]:
        content = tuple(self._serialize()) if self.__sklearn_is_fitted__() else None
        return {"version": VERSION, "parameters": self.get_params(), "content": content}

    def __setstate__(self, state: dict[str, Any]) -> None:
        check_version(state["version"])
        vars(self).update(state["parameters"])
        if state["content"] is not None:
            self._restore(Content(*state["content"]))

    def _serialize(self) -> Content:
        raise NotImplementedError

    def _restore(self, content: Content) -> None:
        raise NotImplementedError

    def _require_fitted(self) -> None:
        if not self.__sklearn_is_fitted__():
            from sklearn.exceptions import NotFittedError

            raise NotFittedError(f"this {type(self).__name__} is not fitted; call fit first")

    def _serialize_for_file(self) -> Content:
        self._require_fitted()
        parameters = {
            name: value
            for name, value in self.get_params().items()
            if name not in UNSAVED_PARAMETERS
        }
        if hasattr(self.random_state, "random"):  # a generator cannot be stored as JSON
            parameters["random_state"] = None
        content = self._serialize()
        return Content({**content.fields, "parameters": parameters}, content.arrays)

    @classmethod
    def _from_file_content(cls, content: Content) -> Self:
        parameters = dict(content.fields["parameters"])
        model = cls(
            **{
                key: tuple(value) if isinstance(value, list) else value
                for key, value in parameters.items()
            }
        )
        model._restore(content)
        return model

    def _check_training_parameters(self) -> None:
        """Validate the parameters before the corpus is read, which is slow and may consume it."""
        check_flag("verbose", self.verbose)
        check_integer("negative", self.negative, 1 if self.loss == "negative" else 0, 1000)
        if not isinstance(self.random_state, np.random.Generator | np.random.RandomState | None):
            draw_seed(self.random_state)
        if not is_auto(self.vector_size):
            check_integer("vector_size", self.vector_size, 1, MAX_VECTOR_SIZE)
        if not is_auto(self.epochs):
            check_integer("epochs", self.epochs, 1)
        if not is_auto(self.learning_rate):
            check_number("learning_rate", self.learning_rate, 1e-12, 1e12)

    @contextmanager
    def _open_training_options(
        self, loss: str, ngrams: Ngrams, vector_size: int, epochs: int, learning_rate: float
    ) -> Iterator[_core.TrainingOptions]:
        """Yield the core's training options, and translate divergence to a ValueError.

        `vector_size`, `epochs` and `learning_rate` replace the parameters that are "auto".
        """
        learning_rate = learning_rate if isinstance(self.learning_rate, str) else self.learning_rate
        try:
            yield _core.TrainingOptions(
                LOSSES[loss],
                vector_size if isinstance(self.vector_size, str) else self.vector_size,
                max(1, self.negative),  # 0 is valid only for a loss without negative sampling
                epochs if isinstance(self.epochs, str) else self.epochs,
                learning_rate,
                ngrams,
                draw_seed(self.random_state),
            )
        except OverflowError:
            raise ValueError(
                f"training diverged at learning_rate={learning_rate:g}; lower it"
            ) from None
