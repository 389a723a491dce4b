"""The variables of an .h5ad file as cluster names."""

import h5py
import numpy as np
import pytest
from scipy import sparse

from nearfield.io import _h5ad
from nearfield.io._dataset import load_dataset
from nearfield.io._read import ReadOptions
from nearfield.tables._marker_variables import rank_markers
from nearfield.workflow import DatasetMap

GENES = ["CD3E", "MS4A1", "LYZ", "ACTB", "CONSTANT"]
CELL_TYPES = np.arange(90) % 3
COUNTS = np.random.default_rng(0).poisson(np.c_[20 * np.eye(3), [3] * 3, [0] * 3][CELL_TYPES])
COUNTS = COUNTS + np.array([0, 0, 0, 0, 0.1])


def write_h5ad(matrix_format, has_components, name_key="_index"):
    with h5py.File("in.h5ad", "w") as root:
        if matrix_format == "dense":
            root["X"] = COUNTS
        else:
            matrix = sparse.coo_array(COUNTS).asformat(matrix_format)
            for key in "data", "indices", "indptr":
                root[f"X/{key}"] = getattr(matrix, key)
            attributes = {"encoding-type": f"{matrix_format}_matrix", "shape": matrix.shape}
            root["X"].attrs.update(attributes)
        if has_components:
            root["obsm/X_pca"] = COUNTS[:, 2::-1]
        root["obs/_index"] = [f"cell{index}" for index in range(len(COUNTS))]
        for key, names in {
            "_index": [f"ENSG{index}" for index in range(5)],
            name_key: GENES,
        }.items():
            root[f"var/{key}"] = names
        for key in "obs", "var":
            root[key].attrs.update({"_index": "_index", "column-order": []})


@pytest.mark.parametrize("has_components", [False, True])
@pytest.mark.parametrize("matrix_format", ["dense", "csr", "csc"])
def test_effects_equal_standardized_mean_differences(monkeypatch, matrix_format, has_components):
    monkeypatch.setattr(_h5ad, "CELLS_PER_BLOCK", 100)
    write_h5ad(matrix_format, has_components)
    levels = [CELL_TYPES // 2, CELL_TYPES]
    markers = rank_markers(load_dataset("in.h5ad", ReadOptions()).variables, levels)
    values = COUNTS[:, :4]
    for labels, level_markers in zip(levels, markers, strict=True):
        for label, traits in enumerate(level_markers):
            effects = values[labels == label].mean(0) - values[labels != label].mean(0)
            expected = {
                f"high {gene}": effect
                for gene, effect in zip(GENES, effects / values.std(0), strict=False)
                if effect > 0
            }
            assert {text: effect for effect, text in traits} == pytest.approx(expected)


@pytest.mark.filterwarnings("ignore:.*the features are")
@pytest.mark.parametrize("name_key", ["_index", "feature_name"])
def test_marker_genes_name_the_clusters(name_key):
    write_h5ad("csr", True, name_key)
    dataset_map = DatasetMap(n_clusters=3, n_jobs=1).fit("in.h5ad")
    clusters = dataset_map.clusters_
    names = [dataset_map.cluster_names_[clusters.level_][label] for label in clusters.labels_]
    assert names == [f"high {GENES[cell_type]}" for cell_type in CELL_TYPES]
