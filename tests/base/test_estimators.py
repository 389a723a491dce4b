from sklearn.linear_model import LogisticRegression
from sklearn.utils.estimator_checks import parametrize_with_checks

from nearfield import cluster, decomposition, semi_supervised, supervised
from nearfield.manifold import TSNE, LargeVis
from nearfield.neighbors import (
    KNeighborsClassifier,
    KNeighborsRegressor,
    KNeighborsTransformer,
    NearestNeighbors,
)
from nearfield.tables import OptimalBinner
from nearfield.text import LatentDirichletAllocation

ESTIMATORS = [
    TSNE(),
    TSNE(method="exact"),
    LargeVis(),
    NearestNeighbors(),
    KNeighborsTransformer(),
    KNeighborsClassifier(),
    KNeighborsClassifier(weights="distance", metric="cosine"),
    KNeighborsRegressor(),
    OptimalBinner(),
    LatentDirichletAllocation(3, max_iter=5),
    cluster.KMeans(2),
    cluster.BFR(2),
    cluster.GaussianMixture(2),
    cluster.AgglomerativeClustering(),
    cluster.AgglomerativeClustering(linkage="average"),
    cluster.MSTClustering(2),
    cluster.SpectralClustering(2),
    cluster.Leiden(),
    cluster.MultilevelClustering(),
    semi_supervised.SeededKMeans(2),
    semi_supervised.ConstrainedKMeans(2),
    semi_supervised.COPKMeans(2),
    semi_supervised.LabelPropagation(),
    semi_supervised.SelfTrainingClassifier(LogisticRegression(), max_iter=2),
    semi_supervised.CoTrainingClassifier(LogisticRegression(), max_iter=2),
    semi_supervised.SemiSupervisedNB(),
    semi_supervised.TransductiveSVM(),
    decomposition.PCA(),
    decomposition.LSA(1),
    supervised.BasisFunctions("gaussian"),
    *(getattr(supervised, name)() for name in supervised.__all__ if name != "PairwiseRanker"),
    # At C=1, weighted and repeated rows differ by 1e-6 from rounding; the check allows 1e-7.
    supervised.PairwiseRanker(C=0.01),
]

# Estimator -> check -> reason for the expected failure.
WEIGHT_CHECKS = [
    f"check_sample_weight_equivalence_on_{matrix_format}_data"
    for matrix_format in ("dense", "sparse")
]
RANDOM_INITIALIZATION = dict.fromkeys(WEIGHT_CHECKS, "the initialization samples rows")
LOOSE_TOLERANCE = dict.fromkeys(WEIGHT_CHECKS, "the default tol exceeds the check's tolerance")
EXPECTED_FAILURES = {  # scikit-learn's estimators also fail these sample weight checks
    **dict.fromkeys(["KMeans", "COPKMeans", "GaussianMixture"], RANDOM_INITIALIZATION),
    **dict.fromkeys(["SVC", "LinearSVC"], LOOSE_TOLERANCE),
    "Perceptron": dict.fromkeys(WEIGHT_CHECKS, "the optimum is not unique"),
    **{
        name: {"check_classifiers_classes": "the check uses -1 as a class"}
        for name in ("CoTrainingClassifier", "SemiSupervisedNB", "TransductiveSVM")
    },
}


@parametrize_with_checks(
    ESTIMATORS,
    expected_failed_checks=lambda estimator: EXPECTED_FAILURES.get(type(estimator).__name__, {}),
)
def test_estimator_passes_scikit_learn_check(estimator, check):
    check(estimator)
