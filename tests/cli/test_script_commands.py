"""The table commands on texts whose words spaces do not delimit."""

import pandas as pd
import pytest
from sklearn.metrics import adjusted_rand_score

from nearfield.cli import main
from script_samples import generate_texts


def run_command(directory, command, columns, *options):
    input_path, output_path = directory / "posts.csv", directory / "output.csv"
    pd.DataFrame(columns).to_csv(input_path, index=False)
    arguments = [command, str(input_path), *options, "-o", str(output_path), "--quiet"]
    assert main([*arguments, "--jobs", "1"]) == 0
    return pd.read_csv(output_path, encoding="utf-8-sig")


@pytest.mark.parametrize("language", ["thai", "khmer", "japanese"])
def test_cluster_recovers_topics_of_text_without_spaces(language, tmp_path):
    texts, expected = generate_texts(language)
    output = run_command(tmp_path, "cluster", {"text": texts}, "--clusters", "3")
    assert adjusted_rand_score(expected, output["cluster"]) > 0.8


def test_label_fills_labels_of_thai_text(tmp_path):
    texts, labels = generate_texts("thai")
    expected = pd.Series(labels).map(dict(enumerate(["food", "cars", "banks"])))
    columns = {"text": texts, "topic": expected.where(expected.index < 30)}
    output = run_command(tmp_path, "label", columns, "--target", "topic")
    assert (output["topic"] == expected).mean() > 0.95
