"""Maximum-likelihood estimates of the classical distributions."""

from collections.abc import Callable, Sequence
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from .._types import Float64Array
from .._validation import as_weights, check_choice
from ._solution import validate_finite_array

if TYPE_CHECKING:
    from scipy.optimize import OptimizeResult

MIN_DF, MAX_DF = 0.05, 1e6  # bounds on the degrees of freedom
MAX_RESTARTS, EM_STEP_COUNT = 10, 20  # for fitting mixture weights


class Estimate(SimpleNamespace):
    """A maximum-likelihood estimate. The fitted parameters are attributes, listed in `mle`.

    Parameters
    ----------
    **kwargs
        The attributes, by name.

    Attributes
    ----------
    log_likelihood : float
        The log-likelihood of the data under the fitted parameters.
    converged : bool
        Whether the optimizer converged. Always True for closed-form estimates.
    """

    log_likelihood: float
    converged: bool


def mle(distribution: str, data: ArrayLike, **parameters: Any) -> Estimate:
    """Return the maximum-likelihood estimate of the parameters of a distribution.

    | distribution  | data                                      | estimate                     |
    | ------------- | ----------------------------------------- | ---------------------------- |
    | "bernoulli"   | zeros and ones                            | p                            |
    | "binomial"    | successes, out of `trials`                | p                            |
    | "multinomial" | a count for each outcome, or rows of them | p                            |
    | "gaussian"    | numbers, or rows of them                  | mean; variance or covariance |
    | "student_t"   | numbers; `df` is optional                 | df, location, scale          |
    | "mixture"     | a count for each outcome                  | shares                       |

    Parameters
    ----------
    distribution : str
        A name from the first column of the table.
    data : array-like
        The finite observations, in the form that the table lists.
    **parameters
        Known parameters. "binomial" requires `trials` (int or array-like). "student_t" accepts `df`
        (float from 0.05 to 1e6), which fixes the degrees of freedom. "mixture" requires
        `components` (array-like of shape (n_components, n_outcomes)), the probability or density of
        each outcome under each component.

    Returns
    -------
    Estimate
        The fitted parameters, `log_likelihood` and `converged`.

    Examples
    --------
    >>> mle("binomial", 7, trials=10).p
    0.7
    >>> components = [[0.1, 0.2, 0.7], [0.4, 0.5, 0.1]]
    >>> mle("mixture", [0.3, 0.2, 0.5], components=components).shares.round(6)
    array([0.635155, 0.364845])
    """
    estimator = ESTIMATORS[check_choice("distribution", distribution, ESTIMATORS)]
    values = np.atleast_1d(validate_finite_array("data", data, copy=False))
    if values.size == 0 or values.ndim > 1 + (distribution in ("multinomial", "gaussian")):
        raise ValueError(
            f"data of shape {values.shape} is invalid for distribution={distribution!r}"
        )
    return estimator(values, **parameters)


def _fit_multinomial(counts: Float64Array) -> Estimate:
    from scipy.special import gammaln, xlogy

    rows = np.atleast_2d(counts)
    totals = as_weights(rows.ravel(), "data").reshape(rows.shape).sum(axis=0)
    p = totals / totals.sum()
    log_coefficient = gammaln(rows.sum(axis=1) + 1).sum() - gammaln(rows + 1).sum()
    return Estimate(
        p=p, log_likelihood=float(log_coefficient + xlogy(totals, p).sum()), converged=True
    )


def _fit_binomial(successes: Float64Array, *, trials: ArrayLike) -> Estimate:
    failures = validate_finite_array("trials", trials) - successes
    if min(successes.min(), failures.min()) < 0:
        raise ValueError(f"data must be from 0 to trials={trials!r}")
    estimate = _fit_multinomial(np.column_stack(np.broadcast_arrays(successes, failures)))
    estimate.p = float(estimate.p[0])
    return estimate


def _fit_bernoulli(outcomes: Float64Array) -> Estimate:
    from scipy.special import entr

    if not (valid := (outcomes == 0) | (outcomes == 1)).all():
        index = valid.argmin()
        raise ValueError(f"data must contain only 0 and 1; item {index} is {outcomes[index]}")
    p = float(outcomes.mean())
    return Estimate(
        p=p, log_likelihood=-len(outcomes) * float(entr(p) + entr(1 - p)), converged=True
    )


def _fit_gaussian(values: Float64Array) -> Estimate:
    rows = values.reshape(len(values), -1)
    centered = rows - rows[0]
    centered -= (shift := centered.mean(axis=0))
    mean = rows[0] + shift
    covariance = centered.T @ centered / len(rows)
    sign, log_determinant = np.linalg.slogdet(2 * np.pi * np.e * covariance)
    shared_fields = {
        "log_likelihood": -len(rows) / 2 * float(log_determinant) if sign > 0 else np.inf
    }
    if values.ndim == 2:
        return Estimate(mean=mean, covariance=covariance, **shared_fields, converged=True)
    return Estimate(mean=mean.item(), variance=covariance.item(), **shared_fields, converged=True)


def _fit_student_t(values: Float64Array, *, df: float | None = None) -> Estimate:
    """Fit a Student t distribution. The fitted df is infinite if a Gaussian fits as well."""
    from scipy.special import betaln, digamma

    if df is not None and not MIN_DF <= df <= MAX_DF:
        raise ValueError(f"df must be from {MIN_DF} to {MAX_DF:g}; got {df}")
    median = float(np.median(values))
    if (median_deviation := float(np.median(np.abs(values - median)))) == 0:
        raise ValueError(f"at least half of data equals {median}, so the likelihood has no maximum")
    standardized = (values - median) / median_deviation

    def compute_loss(parameters: Float64Array) -> tuple[float, Float64Array]:
        location, scale, degrees = parameters[0], np.exp(parameters[1]), 1 / parameters[2]
        z = (standardized - location) / scale
        mean_log_term = np.log1p(z * z / degrees).mean()
        scores = (degrees + 1) * z / (degrees + z * z)
        mean_scaled_score = (scores * z).mean()
        value = (
            betaln(degrees / 2, 0.5)
            + np.log(degrees * scale**2) / 2
            + (degrees + 1) / 2 * mean_log_term
        )
        degrees_derivative = (
            digamma(degrees / 2)
            - digamma((degrees + 1) / 2)
            + mean_log_term
            + (1 - mean_scaled_score) / degrees
        )
        return value, np.array(
            [-scores.mean() / scale, 1 - mean_scaled_score, -(degrees**2) * degrees_derivative / 2]
        )

    inverse_df_bounds = (1 / MAX_DF, 1 / MIN_DF) if df is None else (1 / df, 1 / df)
    result = _minimize(
        compute_loss, [0, 0, 1 / (df or 4)], [(None, None), (-30, 30), inverse_df_bounds]
    )
    log_likelihood = -len(values) * float(result.fun + np.log(median_deviation))
    if (
        df is None
        and (gaussian := _fit_gaussian(standardized)).log_likelihood >= -len(values) * result.fun
    ):
        return Estimate(
            df=np.inf,
            location=median + median_deviation * gaussian.mean,
            scale=median_deviation * gaussian.variance**0.5,
            log_likelihood=gaussian.log_likelihood - len(values) * float(np.log(median_deviation)),
            converged=True,
        )
    return Estimate(
        df=df or float(1 / result.x[2]),
        location=median + median_deviation * float(result.x[0]),
        scale=median_deviation * float(np.exp(result.x[1])),
        log_likelihood=log_likelihood,
        converged=bool(np.abs(compute_loss(result.x)[1][: 3 if df is None else 2]).max() < 1e-4),
    )


def _fit_mixture(counts: Float64Array, *, components: ArrayLike) -> Estimate:
    likelihoods = validate_finite_array("components", components)
    if likelihoods.ndim != 2 or likelihoods.shape[1] != len(counts) or (likelihoods < 0).any():
        raise ValueError(
            f"components must be non-negative with shape (n_components, {len(counts)}); "
            f"got shape {likelihoods.shape}"
        )
    is_observed = as_weights(counts, "data") > 0
    if (is_impossible := is_observed & ~likelihoods.any(axis=0)).any():
        raise ValueError(
            f"outcome {is_impossible.argmax()} occurs in data, but is 0 in all components"
        )
    max_likelihoods = likelihoods[:, is_observed].max(axis=0)
    likelihoods = likelihoods[:, is_observed] / max_likelihoods
    frequencies = counts[is_observed] / counts.sum()

    # Adding the sum of the weights to the loss makes them sum to 1 at the minimum, so no equality
    # constraint is needed.
    def compute_loss(weights: Float64Array) -> tuple[float, Float64Array]:
        mixture_probabilities = weights @ likelihoods
        loss = weights.sum() - frequencies @ np.log(mixture_probabilities)
        return loss, 1 - likelihoods @ (frequencies / mixture_probabilities)

    weights = np.full(len(likelihoods), 1 / len(likelihoods))
    for _ in range(MAX_RESTARTS):
        weights = _minimize(compute_loss, weights, [(1e-15, None)] * len(weights)).x
        # L-BFGS-B can drive a small weight to its bound. Multiplicative EM updates restore it.
        for _ in range(EM_STEP_COUNT):
            weights = weights * (1 - compute_loss(weights)[1])
        # The loss is convex, so the gradient bounds the suboptimality of the log-likelihood.
        if converged := bool(-compute_loss(weights)[1].min() < 1e-6):
            break
    return Estimate(
        shares=weights,
        log_likelihood=float(counts[is_observed] @ np.log(weights @ likelihoods * max_likelihoods)),
        converged=converged,
    )


def _minimize(
    compute_loss: Callable[[Float64Array], tuple[float, Float64Array]],
    x0: ArrayLike,
    bounds: Sequence[tuple[float | None, float | None]],
) -> "OptimizeResult":
    from scipy.optimize import minimize

    options = {"ftol": 1e-15, "gtol": 1e-9, "maxiter": 1000}
    return minimize(compute_loss, x0, jac=True, method="L-BFGS-B", bounds=bounds, options=options)


ESTIMATORS: dict[str, Callable[..., Estimate]] = {
    "bernoulli": _fit_bernoulli,
    "binomial": _fit_binomial,
    "multinomial": _fit_multinomial,
    "gaussian": _fit_gaussian,
    "student_t": _fit_student_t,
    "mixture": _fit_mixture,
}
