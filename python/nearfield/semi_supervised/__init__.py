"""Semi-supervised learning from few labeled rows and many unlabeled rows.

In `y`, None or NaN marks an unlabeled row. If `y` has neither, -1 or "-1" does.
"""

from ._co_training import CoTrainingClassifier
from ._cop_kmeans import ConstraintError, COPKMeans
from ._distant import DistantLabels, distant_labels
from ._fill_labels import FilledLabels, fill_labels
from ._kmeans import ConstrainedKMeans, SeededKMeans
from ._naive_bayes import SemiSupervisedNB
from ._propagation import LabelPropagation
from ._self_training import SelfTrainingClassifier
from ._transductive import TransductiveSVM

__all__ = [
    "COPKMeans",
    "CoTrainingClassifier",
    "ConstrainedKMeans",
    "ConstraintError",
    "DistantLabels",
    "FilledLabels",
    "LabelPropagation",
    "SeededKMeans",
    "SelfTrainingClassifier",
    "SemiSupervisedNB",
    "TransductiveSVM",
    "distant_labels",
    "fill_labels",
]
