"""The warning for a parameter that another parameter's value makes inapplicable."""

import inspect
import warnings
from functools import cache


def warn_if_set(estimator: object, *names: str, condition: str) -> None:
    """Warn for each of the scalar parameters `names` that differs from its default.

    This is not an error, so that a grid search can combine any values.
    """
    estimator_type: type = type(estimator)
    for name in names:
        value = getattr(estimator, name)
        if value != _get_defaults(estimator_type)[name]:
            message = f"{name}={value!r} has no effect on {estimator_type.__name__} {condition}"
            warnings.warn(message, UserWarning, stacklevel=3)


@cache
def _get_defaults(estimator_type: type) -> dict[str, object]:
    parameters = inspect.signature(estimator_type).parameters
    return {name: parameter.default for name, parameter in parameters.items()}
