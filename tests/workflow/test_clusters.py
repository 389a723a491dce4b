import gzip

import numpy as np
import pandas as pd
import pytest

from helpers import get_data_path, make_topic_texts
from nearfield.cli import main
from nearfield.workflow import DatasetMap

TEXTS = make_topic_texts(600, topic_count=9)[0]


@pytest.fixture
def dataset_map(_use_temporary_directory):
    pd.DataFrame({"body": TEXTS, "secret": "hunter2"}).to_csv("in.csv", index=False)
    return DatasetMap(ignore="secret").fit("in.csv")


def test_output_has_a_column_per_level_and_level_selects_the_default(dataset_map, capsys):
    assert main(["cluster", "in.csv", "-qo", "out.csv", "--level", "0"]) == 0
    output, levels = pd.read_csv("out.csv"), dataset_map.clusters_.levels_
    assert dataset_map.clusters_.level_ > 0
    assert output["cluster"].equals(output["cluster_level_0"])
    for index, (labels, names) in enumerate(zip(levels, dataset_map.cluster_names_, strict=True)):
        assert list(output[f"cluster_level_{index}"]) == [f"{n + 1}: {names[n]}" for n in labels]
        assert len(set(names)) == len(names)
    assert "--level N selects one" in capsys.readouterr().out


def test_clusters_of_an_earlier_run_are_not_features(dataset_map):
    dataset_map.export("out.csv", add="clusters")
    np.testing.assert_array_equal(DatasetMap().fit("out.csv").features_, dataset_map.features_)


def test_namer_sees_renamed_parents_and_its_names_are_exported(dataset_map):
    descriptions = []

    def name_cluster(description):
        descriptions.append(description)
        return None if description.cluster == 1 else f"=L{description.level}\n"

    expected_name = dataset_map.cluster_names_[0][1]
    dataset_map.name_clusters(name_cluster)
    child = next(description for description in descriptions if description.level == 1)
    assert child.parent_name in ("=L0", expected_name)
    assert set(child.examples) <= set(TEXTS)
    assert len(descriptions[0].sibling_names) == len(dataset_map.cluster_names_[0]) - 1
    dataset_map.cluster_names_[1][0] = "Billing"
    dataset_map.export("out.csv", add="clusters")
    output = pd.read_csv("out.csv")
    assert {"1: =L0", f"2: {expected_name}"} <= set(output["cluster_level_0"])
    assert "1: Billing" in set(output["cluster_level_1"])
    with pytest.raises(TypeError, match="namer must return a string"):
        dataset_map.name_clusters(lambda description: 3, level=0)


def test_single_blob_is_reported(capsys):
    np.save("in.npy", np.random.default_rng(0).standard_normal((400, 8)))
    assert main(["cluster", "in.npy", "-qo", "out.csv"]) == 0
    assert capsys.readouterr().out.startswith("1 cluster: no gap separates the rows")


def test_vector_flag_selects_features_and_text_names_the_clusters(capsys):
    rng, groups = np.random.default_rng(0), np.arange(90) % 2
    pd.DataFrame(
        {
            "text": np.array(["my parcel is late", "please refund the fee"])[groups],
            "good": list(rng.standard_normal((90, 8)) + 9 * groups[:, None]),
            "noise": list(rng.standard_normal((90, 8))),
        }
    ).to_parquet("in.parquet")
    assert main(["cluster", "in.parquet", "--vector", "good", "-qo", "out.csv"]) == 0
    assert "refund" in pd.read_csv("out.csv")["cluster"][1]
    assert capsys.readouterr().out.startswith("2 clusters, with clear gaps")


@pytest.mark.pretrained
def test_first_term_of_most_banking77_names_covers_half_of_the_cluster():
    lines = gzip.decompress(get_data_path("texts/banking77.tsv.gz").read_bytes()).decode()
    texts = pd.Series([line.split("\t")[1] for line in lines.splitlines()])
    dataset_map = DatasetMap(encoder="all-MiniLM-L6-v2").fit(list(texts))
    clusters = dataset_map.clusters_
    coverages = [
        texts[clusters.labels_ == label].str.lower().str.contains(name.split(", ")[0], regex=False)
        for label, name in enumerate(dataset_map.cluster_names_[clusters.level_])
    ]
    assert np.mean([coverage.mean() >= 0.5 for coverage in coverages]) >= 0.8
