import csv
import gzip
from pathlib import Path

import numpy as np
import pytest
from scipy import sparse

from nearfield.cli import main
from nearfield.io._dataset import load_dataset
from nearfield.io._read import ReadOptions
from nearfield.manifold import TSNE, LargeVis, affinity_graph

X = np.random.default_rng(0).normal(size=(40, 4)).round(3)
VECTORS = "40 4\n" + "".join(" ".join(map(str, row)) + "\n" for row in X)
EDGES = 'ann 007 2.5\n007 NA 1\nNA ann 1\n"q #tag 4\n#tag ann 1\nann 007 0.5\n'
NAMES = ["ann", "007", "NA", '"q', "#tag"]
NETWORK = sparse.csr_array(([3, 1, 1, 4, 1], ([0, 1, 2, 3, 4], [1, 2, 0, 4, 0])), shape=(5, 5))

FORMAT_VARIANTS = {
    "plain": lambda text: text,
    "Windows": lambda text: "\ufeff" + text.replace("\n", "\r\n"),
    "no final newline": str.rstrip,
    "padded": lambda text: text.replace(" ", "  ").replace("\n", " \n"),
    "blank lines": lambda text: "\n" + text.replace("\n", "\n\n"),
    "comments": lambda text: "# made by a script\n%\n" + text,
}


def run_map(arguments):
    assert main(["map", "-q", *arguments.split()]) == 0


def write_text(text, name="in.txt"):
    Path(name).write_bytes(text.encode())


def read_lines(name):
    return [line.split(" ") for line in Path(name).read_text().splitlines()]


@pytest.mark.parametrize("reformat", FORMAT_VARIANTS.values(), ids=FORMAT_VARIANTS)
def test_vector_file_is_embedded_and_written_as_vectors(reformat):
    write_text(reformat(VECTORS))
    run_map("in.txt --method largevis -o out.txt")
    shape, *rows = read_lines("out.txt")
    assert shape == ["40", "2"]
    np.testing.assert_array_equal(np.float32(rows), LargeVis(random_state=0).fit_transform(X))


@pytest.mark.parametrize("reformat", FORMAT_VARIANTS.values(), ids=FORMAT_VARIANTS)
def test_edge_list_is_embedded_and_written_as_named_vectors(reformat):
    write_text(reformat(EDGES))
    run_map("in.txt --method largevis -o out.txt")
    shape, *rows = read_lines("out.txt")
    assert (shape, [row[0] for row in rows]) == (["5", "2"], NAMES)
    expected = LargeVis(metric="adjacency", random_state=0).fit_transform(NETWORK)
    np.testing.assert_array_equal(np.float32([row[1:] for row in rows]), expected)
    run_map("out.txt -o again.txt")
    assert [row[0] for row in read_lines("again.txt")[1:]] == NAMES


@pytest.mark.parametrize(
    "text", ["10 2\n2 7\n", "10\t2\t1\n2\t7\t1\n", "Source,Target\n10,2\n2,7\n"]
)
def test_integer_vertices_are_sorted_to_match_color_file(text):
    Path("in.txt.gz").write_bytes(gzip.compress(text.encode()))
    write_text("kind\ntwo\nseven\nten\n", "kind.txt")
    run_map("in.txt.gz --format edges --color kind.txt -o out.csv -o out.png")
    rows = [row[:2] for row in csv.reader(Path("out.csv").read_text().splitlines())]
    assert rows == [["name", "kind"], ["2", "two"], ["7", "seven"], ["10", "ten"]]


@pytest.mark.parametrize(
    ("name", "text", "names"),
    [
        ("in.csv", "Source,Target,Weight\n1,2,3\n2,5,4\n", ["1", "2", "5"]),
        ("in.csv", '"from";"to";"weight"\n"a";"b";3\n"b";"c";4\n', ["a", "b", "c"]),
        ("in.txt", "src dst weight\n1 2 3\n2 5 4\n", ["1", "2", "5"]),
        ("in.edges", "Li,J b 3\nb c 4\n", ["Li,J", "b", "c"]),
        ("in.edges", "Li,J b 3\nb Wu,K 4\n", ["Li,J", "b", "Wu,K"]),
        ("in.edges", "a, b, 3\nb, c, 4\n", ["a", "b", "c"]),
        ("in.edges", "a % 3\n% c 4\n", ["a", "%", "c"]),
    ],
)
def test_edge_list_dialects_are_parsed(name, text, names):
    write_text(text, name)
    dataset = load_dataset(name, ReadOptions())
    assert dataset.row_names == names
    assert dataset.matrix.toarray().tolist() == [[0, 3, 0], [0, 0, 4], [0, 0, 0]]


def test_exported_graph_is_symmetric_and_is_valid_input():
    write_text(VECTORS)
    run_map("in.txt --perplexity 5 -o graph.edges")
    source, target, weight = np.loadtxt("graph.edges").T
    actual = sparse.coo_array((weight, (source.astype(int), target.astype(int)))).toarray()
    np.testing.assert_allclose(actual, affinity_graph(X, perplexity=5).toarray(), rtol=1e-6)
    np.testing.assert_array_equal(actual, actual.T)
    run_map("graph.edges -o out.npy")
    assert np.load("out.npy").shape == (40, 2)


def test_sparse_matrix_embedding_equals_tsne():
    sparse.save_npz("in.npz", rows := sparse.csc_array(np.maximum(X, 0)))
    run_map("in.npz --metric cosine -o out.npy")
    expected = TSNE(metric="cosine", random_state=0).fit_transform(rows)
    np.testing.assert_array_equal(np.load("out.npy"), expected)


def test_four_dimensions_require_largevis_and_coordinate_output(run_failing_map):
    write_text(VECTORS)
    run_map("in.txt --method largevis --dimensions 4 -o out.csv")
    assert Path("out.csv").read_text().startswith("x1,x2,x3,x4\n")
    assert "--method largevis" in run_failing_map("in.txt --dimensions 4 -o out.csv")
    assert "at most 3" in run_failing_map("in.txt --method largevis --dimensions 4 -o out.png")


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("999999999999 3\n1 2 3\n4 5 6\n", "", "declares 999,999,999,999 rows, but holds 2"),
        ("2 999999999999\n1 2 3\n4 5 6\n", "", "its first row has 3"),
        ("2 3\n1 2 3\n4 5\n", "", "line 3 is too short"),
        ("2 3\n1 2 3\n4 5 6 7\n", "", "line 3"),
        ("2 3\n1 2 3\n\n4 nan 6\n", "", "line 4 has 'nan'"),
        ("2 3\n1 2 3\n4 5,5 6\n", "", "line 3 has '5,5'"),
        ("1 2 3\n", "--format vectors", "must begin with"),
        ("a b 1\nb c\n", "", "line 2 is too short"),
        ("a b 1\nb c -1\n", "", "line 2 has a negative weight"),
        ("a b\nc\n", "--format edges", "line 2 lacks a vertex"),
        ("a a 1\nb b 1\n", "", "at least 1 edge"),
        ("1\t2\t3\n4\t5\t6\n", "", "--format"),
        ("1 5\n5 3\n3 1\n", "", "--format"),
        ("1\t2\n5\t3\n3\t1\n", "", "--format"),
        ("3\t2\n1.5\t2\n5\t3\n3\t1\n", "", "--format"),
        ("a b 1,5\nb c 2,5\nc a 0,5\n", "", "--format"),
        ("a b 1,5\nb c 2,5\nc a 0,5\n", "--format edges", "line 1 has '1,5'"),
        ("node1 node2\n1 2\n2 3\n", "--format edges", "line 1 looks like a header"),
        ("a b 1\n# part 2\nb c 1\n", "", "line 2 looks like a comment"),
        ("a b 1\nb c 1\n", "--perplexity 5", "do not apply"),
        ("a b\tc\t1\n", "--format edges", "'a b' contains a space"),
    ],
)
def test_invalid_file_error_states_the_cause(run_failing_map, text, options, message):
    write_text(text)
    assert message in run_failing_map(f"in.txt -o out.txt {options}")
    assert not Path("out.txt").exists()


def test_corrupt_archives_are_rejected(run_failing_map):
    Path("in.txt.gz").write_bytes(gzip.compress(VECTORS.encode())[:-20])
    assert "not a valid gzip" in run_failing_map("in.txt.gz -o out.txt")
    np.savez("in.npz", X)
    assert "save_npz" in run_failing_map("in.npz -o out.txt")
