"""Conditional random fields, hidden Markov models and topic models."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from ..data.sequences import ChunkedSentence

if TYPE_CHECKING:
    from sklearn.base import BaseEstimator

STATE_COUNT, EM_ITERATION_COUNT, TOPIC_COUNT, GIBBS_SWEEP_COUNT = 16, 20, 100, 200


def fit_nearfield_crf(
    sentences: list[ChunkedSentence], n_jobs: int, **penalties: float
) -> BaseEstimator:
    from nearfield.graphical import CRF

    return CRF(max_iterations=100, n_jobs=n_jobs, **penalties).fit(*zip(*sentences, strict=True))


def fit_crfsuite_crf(
    sentences: list[ChunkedSentence], n_jobs: int, **penalties: float
) -> BaseEstimator:
    from sklearn_crfsuite import CRF

    model = CRF(max_iterations=100, all_possible_transitions=True, **penalties)
    model.fit(*zip(*sentences, strict=True))
    return model


def fit_nearfield_hmm(sentences: list[np.ndarray], n_jobs: int) -> BaseEstimator:
    from nearfield.graphical import CategoricalHMM

    return _fit_hmm(CategoricalHMM(n_jobs=n_jobs), sentences)


def fit_hmmlearn_hmm(sentences: list[np.ndarray], n_jobs: int) -> BaseEstimator:
    from hmmlearn.hmm import CategoricalHMM

    model = CategoricalHMM(n_iter=EM_ITERATION_COUNT, tol=-np.inf, implementation="scaling")
    return _fit_hmm(model, sentences)


def run_nearfield_lda(documents: list[list[str]], n_jobs: int) -> float:
    from nearfield.text import LatentDirichletAllocation

    model = LatentDirichletAllocation(
        TOPIC_COUNT, max_iter=GIBBS_SWEEP_COUNT, min_df=1, stop_words=None, n_jobs=n_jobs
    )
    return model.fit(documents).log_likelihood_


def run_tomotopy_lda(documents: list[list[str]], n_jobs: int) -> float:
    from tomotopy import LDAModel

    model = LDAModel(k=TOPIC_COUNT, alpha=0.1, eta=0.01)
    model.optim_interval = 0  # keep the priors fixed
    for words in documents:
        model.add_doc(words)
    model.train(GIBBS_SWEEP_COUNT, workers=n_jobs)
    return model.ll_per_word


def _fit_hmm(model: BaseEstimator, sentences: list[np.ndarray]) -> BaseEstimator:
    """Fit `model` from initial parameters that are the same for every library."""
    X, rng = np.concatenate(sentences)[:, None], np.random.default_rng(0)
    model.set_params(
        n_components=STATE_COUNT, n_iter=EM_ITERATION_COUNT, tol=-np.inf, init_params=""
    )
    model.startprob_ = np.full(STATE_COUNT, 1 / STATE_COUNT)
    model.transmat_ = rng.dirichlet(np.ones(STATE_COUNT), STATE_COUNT)
    model.emissionprob_ = rng.dirichlet(np.ones(X.max() + 1), STATE_COUNT)
    return model.fit(X, list(map(len, sentences)))
