import csv
import errno
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
from matplotlib.image import imread
from sklearn.datasets import load_digits

from nearfield.cli import main
from nearfield.manifold import TSNE
from nearfield.tables import TableVectorizer, read

X = np.random.default_rng(0).normal(size=(40, 4))
LABELS = ["$a$", "_b", "café, noir", ""] * 10


def write_csv(name, rows):
    with Path(name).open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows(rows)


def read_csv(name):
    with Path(name).open(encoding="utf-8", newline="") as file:
        return list(csv.reader(file))


def run_map(arguments):
    assert main(["map", *arguments.split()]) == 0


@pytest.fixture(autouse=True)
def _write_inputs(_use_temporary_directory):
    np.save("in.npy", X)
    rows = [[f"{index:03}", *X[index].tolist(), LABELS[index]] for index in range(len(X))]
    write_csv("in.csv", [["code", "a", "b", "c", "d", "kind"], *rows])


def test_demo_shows_progress_on_standard_error_only():
    command = [sys.executable, "-m", "nearfield", "map", "-o", "out.csv"]
    process = subprocess.run(command, capture_output=True, encoding="utf-8", check=True)
    assert process.stdout == ""
    assert all(part in process.stderr for part in ["1,797 rows", "100%", "wrote out.csv"])
    header, *rows = read_csv("out.csv")
    assert header == ["digit", "x", "y"]
    assert [int(row[0]) for row in rows] == load_digits().target.tolist()


def test_quiet_prints_nothing(capfd):
    run_map("in.csv -q -o out.png")
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize("source", ["in.npy", "in.csv"])
@pytest.mark.parametrize(
    ("flags", "parameters"),
    [
        ("", {}),
        ("--dimensions 1 --perplexity 5", {"n_components": 1, "perplexity": 5}),
        ("--dimensions 3 --seed 7 --jobs 1", {"n_components": 3, "random_state": 7}),
        ("--metric cosine", {"metric": "cosine"}),
    ],
)
def test_coordinates_equal_tsne_with_same_parameters(source, flags, parameters):
    run_map(f"{source} -o out.npy -o out.csv {flags}")
    rows = X if source == "in.npy" else TableVectorizer().fit_transform(read(source))
    expected = TSNE(**{"random_state": 0, **parameters}).fit_transform(rows)
    np.testing.assert_array_equal(np.load("out.npy"), expected, strict=True)
    actual = [row[-expected.shape[1] :] for row in read_csv("out.csv")[1:]]
    np.testing.assert_array_equal(np.array(actual, np.float32), expected)


def test_output_preserves_input_columns_verbatim():
    run_map("in.csv --ignore d -o out.csv")
    header, *rows = read_csv("out.csv")
    assert header == ["code", "a", "b", "c", "d", "kind", "x", "y"]
    assert [row[:-2] for row in rows] == read_csv("in.csv")[1:]


def test_output_escapes_formulas_and_avoids_name_collisions():
    cells = ["=1+1", "@SUM(A1)", "+a", "-b", "-1.5", "plain", " =1", "-1,5", "-1+2"]
    write_csv(
        "f.csv", [["=h", "x", "v"], *[[cell, "t", X[index, 0]] for index, cell in enumerate(cells)]]
    )
    run_map("f.csv -o out.csv")
    header, *rows = read_csv("out.csv")
    assert header == ["'=h", "x", "v", "map_x", "map_y"]
    assert [row[0] for row in rows] == [
        "'=1+1",
        "'@SUM(A1)",
        "'+a",
        "'-b",
        "-1.5",
        "plain",
        "' =1",
        "-1,5",
        "'-1+2",
    ]


@pytest.mark.parametrize("dimensions", [1, 2, 3])
def test_images_contain_points_and_legend_and_are_reproducible(dimensions):
    run_map(f"in.csv --color kind --dimensions {dimensions} -o out.PNG -o out.svg -o again.svg")
    pixels = imread("out.PNG")
    assert min(pixels.shape[:2]) > 900
    assert (pixels[:, -5:] == 1).all()  # the legend is not clipped
    assert (np.round(pixels[..., :3] * 255) == (31, 119, 180)).all(axis=2).any()
    texts = [text.text for text in ElementTree.parse("out.svg").findall(".//{*}text")]
    assert texts == ["kind", "$a$", "_b", "café, noir", "(missing)"]
    assert Path("out.svg").read_bytes() == Path("again.svg").read_bytes()


def test_missing_glyphs_produce_one_warning(capsys):
    write_csv("names.csv", [["\U0010fff0"], ["\U0010fff1"]] * 20)
    run_map("in.npy --color names.csv -o out.png")
    assert capsys.readouterr().err.count("warning: no installed font") == 1


@pytest.mark.parametrize(
    "arguments", ["in.csv -o in.csv", "in.csv -o link.csv", "in.npy --color in.csv -o ./in.csv"]
)
def test_inputs_are_never_overwritten(run_failing_map, arguments):
    Path("link.csv").symlink_to("in.csv")
    expected = Path("in.csv").read_bytes()
    assert "is an input" in run_failing_map(arguments)
    assert Path("in.csv").read_bytes() == expected


def test_failed_write_preserves_existing_file_and_removes_temporary_file(
    run_failing_map, monkeypatch
):
    def raise_disk_full(file, array):
        file.write(b"half")
        raise OSError(errno.ENOSPC, "No space left on device")

    Path("out.npy").write_bytes(b"old")
    monkeypatch.setattr(np, "save", raise_disk_full)
    assert "out.npy: No space left" in run_failing_map("in.npy -o out.npy")
    assert Path("out.npy").read_bytes() == b"old"
    assert {path.name for path in Path().iterdir()} == {"in.csv", "in.npy", "out.npy"}


def test_overwrite_preserves_symlink_and_permissions():
    Path("old.npy").touch(0o600)
    Path("out.npy").symlink_to("old.npy")
    run_map("in.npy -o out.npy")
    assert np.load("old.npy").shape == (40, 2)
    assert Path("old.npy").stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("in.csv", "required: -o"),
        ("absent.csv -o out.csv", "absent.csv: No such file"),
        (". -o out.csv", "Is a directory"),
        ("in.csv -o out.jpg", "must end in .html"),
        ("in.csv -o absent/out.csv", "not a writable directory"),
        ("in.csv -o out.csv --color knid", "no column 'knid'; its columns are 'code', 'a'"),
        ("in.csv -o out.csv --ignore e", "no column 'e'"),
        ("in.npy -o out.csv --ignore a", "--ignore need a table"),
        ("in.npy -o out.csv --color in.npy", "one value for each row"),
        ("in.npy -o out.csv --perplexity -1", "perplexity"),
        ("in.npy -o out.csv --dimensions 17", "invalid choice"),
    ],
)
def test_invalid_arguments_produce_one_line_error(run_failing_map, arguments, cause):
    assert cause in run_failing_map(arguments)
    assert not Path("out.csv").exists()


@pytest.mark.parametrize("package", ["pandas", "matplotlib"])
def test_missing_extra_reports_install_command_before_computation(package):
    code = f"import sys; sys.modules[{package!r}] = None; import nearfield.__main__"
    command = [sys.executable, "-c", code, "map", "-o", "out.png"]
    process = subprocess.run(command, capture_output=True, text=True)
    assert process.returncode == 1
    (line,) = process.stderr.splitlines()
    assert f"requires {package};" in line
    assert line.endswith('pip install ".[app]"')
