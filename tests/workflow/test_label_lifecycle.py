"""Commands that read each other's output, fully labeled tables, and formatted numeric targets."""

from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pytest
from pyarrow import parquet

from nearfield import text
from nearfield.cli import main
from nearfield.workflow import DatasetMap

CLASSES = np.arange(150) % 3
POINTS = 8 * np.eye(3)[CLASSES] + np.random.default_rng(0).normal(size=(150, 3))
TABLE = pd.DataFrame(POINTS.round(2), columns=list("abc"))
NAMES = np.array(["billing", "cards", "loans"])[CLASSES]
NUMBERS = 40 + 3 * POINTS[:, 0] - 2 * POINTS[:, 1]
IS_LABELED = np.arange(150) < 60


@pytest.fixture
def run_command(capsys):
    def run_and_capture(arguments, expected_status=0):
        status = main([*arguments.split(), "--jobs", "1"])
        output = "".join(capsys.readouterr())
        assert status == expected_status, output
        return output

    return run_and_capture


def write_table(labels, is_labeled=IS_LABELED, **options):
    TABLE.assign(team=np.where(is_labeled, labels, "")).to_csv("in.csv", index=False, **options)


def read_cells(path):
    return pd.read_csv(path, dtype=str, na_filter=False)


def test_fully_labeled_table_trains_a_model(run_command):
    labels = NAMES.copy()
    labels[:15] = np.roll(labels[:15], 1)  # held-out predictions cannot match these
    write_table(labels, True)
    report = run_command("label in.csv --target team -o out.csv --save-model model.nf")
    assert "150 learned from" in report
    assert "cross-validated accuracy: 90.0%" in report
    assert read_cells("out.csv")["team"].tolist() == labels.tolist()
    new_points = 8 * np.eye(3)[CLASSES] + np.random.default_rng(1).normal(size=(150, 3))
    pd.DataFrame(new_points, columns=list("abc")).to_csv("new.csv", index=False)
    run_command("predict model.nf new.csv -o predicted.csv")
    assert np.mean(read_cells("predicted.csv")["label"] == NAMES) > 0.95


def test_fully_labeled_numbers_train_a_regression(run_command):
    write_table(NUMBERS.round(1).astype(str), True)
    report = run_command("label in.csv --target team -o out.csv --save-model model.nf")
    assert "cross-validated mean absolute error" in report
    run_command("predict model.nf in.csv -o predicted.csv")
    labels = read_cells("predicted.csv")["label"]
    assert labels.str.fullmatch(r"\d+\.\d\d?").all()
    assert np.abs(labels.astype(float) - NUMBERS).mean() < 0.1 * NUMBERS.std()


@pytest.mark.parametrize(
    "command",
    [
        "label in.csv --target team --add clusters --add coordinates",
        "label in.csv --target team --add coordinates",
        "cluster in.csv --ignore team --add coordinates",
        "audit in.csv --target team",
        "predict model.nf in.csv",
    ],
)
def test_generated_columns_are_not_features(run_command, command):
    labels = NAMES.copy()
    labels[[0, 3, 6]] = "cards"
    write_table(labels)
    run_command("label in.csv --target team -o labeled.csv --save-model model.nf")
    run_command(f"{command} -o out.csv")
    roles = DatasetMap(target="team").fit("out.csv").roles_
    assert set(list(roles.values())[4:]) == {"from an earlier run"}


def test_user_coordinates_and_sole_coordinates_are_features():
    titles = [f"{index + 1}: {name}" for index, name in zip(CLASSES, NAMES, strict=True)]
    for frame in (
        TABLE.set_axis(["a", "x", "y"], axis=1).assign(cluster=titles),
        pd.DataFrame({"cluster": titles, "x": TABLE["a"], "y": TABLE["b"]}),
    ):
        roles = DatasetMap().fit(frame).roles_
        assert roles["x"] == roles["y"] == "number"


def test_suggest_overwrites_a_sheet_only_if_no_label_is_lost(run_command):
    TABLE.to_csv("in.csv", index=False)
    for _ in range(2):
        run_command("suggest in.csv --target team --count 12 -o sheet.csv")
    error = run_command("label in.csv --target team --labels sheet.csv -o out.csv", 1)
    assert "fill in the column 'label' of sheet.csv" in error
    sheet = read_cells("sheet.csv")
    sheet.assign(label=NAMES[sheet["row"].astype(int) - 1]).to_csv("sheet.csv", index=False)
    content = Path("sheet.csv").read_bytes()
    error = run_command("suggest in.csv --target team -o sheet.csv", 1)
    assert "12 labels that would be lost" in error
    assert Path("sheet.csv").read_bytes() == content
    run_command("label in.csv --target team --labels sheet.csv -o out.csv")
    run_command("suggest out.csv --target team -o sheet.csv")


@pytest.mark.parametrize("edit_name", [str.upper, lambda name: name.replace("label", "Label")])
def test_sheet_may_have_instructions_and_a_retyped_header(run_command, edit_name):
    TABLE.to_csv("in.csv", index=False)
    run_command("suggest in.csv --count 12 -o sheet.csv")
    sheet = read_cells("sheet.csv")
    sheet = sheet.assign(label=NAMES[sheet["row"].astype(int) - 1]).rename(columns=edit_name)
    Path("sheet.csv").write_text("Please complete by Friday\n\n" + sheet.to_csv(index=False))
    TABLE[::-1].to_csv("in.csv", index=False)
    assert "12 given" in run_command("label in.csv --labels sheet.csv -o out.csv")
    assert read_cells("out.csv")["label"].tolist() == NAMES[::-1].tolist()


def test_sheet_columns_fit_their_cells(run_command):
    TABLE.assign(note=[f"reference_{index:030}" for index in range(150)]).to_csv("in.csv")
    run_command("suggest in.csv --count 5 -o sheet.xlsx")
    sheet = openpyxl.load_workbook("sheet.xlsx").active
    letters = {cell.value: cell.column_letter for cell in sheet[1]}
    assert sheet.column_dimensions[letters["note"]].width >= 40
    assert sheet.column_dimensions[letters["label"]].width >= 20


def test_probably_unintended_target_warns(run_command):
    write_table(NAMES)
    assert "pass --target team" in run_command("suggest in.csv --target Taem -o sheet.csv")
    assert "did you mean 'team'" in run_command("suggest in.csv --target Team -o sheet.csv", 1)
    assert "warning" not in run_command("suggest in.csv --target priority -o sheet.csv")
    run_command("label in.csv --target team -o out.csv --save-model model.nf")
    assert "pass --target team" in run_command("suggest out.csv -o sheet.csv")
    assert "warning" not in run_command("suggest out.csv --ignore team -o sheet.csv")
    run_command("predict model.nf in.csv -o predicted.csv")
    assert "written by `predict`" in run_command("label predicted.csv --target label -o out.csv")


@pytest.mark.parametrize(
    ("template", "factor", "pattern"),
    [
        ("${:,.2f}", 100, r"\$(\d+)"),
        ("{:.1f}%", 1, r"(\d+\.\d\d)%"),
        ("{:.1f} kg", 1, r"(\d+\.\d\d) kg"),
    ],
)
def test_regressed_cells_have_the_unit_of_the_labels(run_command, template, factor, pattern):
    write_table([template.format(number * factor) for number in NUMBERS])
    run_command("label in.csv --target team -o out.csv")
    cells = read_cells("out.csv")["team"][~IS_LABELED]
    numbers = cells.str.extract(f"^{pattern}$", expand=False).to_numpy(float) / factor
    assert np.abs(numbers - NUMBERS[~IS_LABELED]).mean() < 0.1 * NUMBERS.std()


def test_target_has_the_decimal_mark_of_its_table(run_command):
    expected = NUMBERS * 30  # from about 600 to 2,000
    write_table([f"{number:,.0f}".replace(",", ".") for number in expected], sep=";", decimal=",")
    run_command("label in.csv --target team -o out.csv")
    numbers = read_cells("out.csv")["team"][~IS_LABELED].astype(int)
    assert np.abs(numbers - expected[~IS_LABELED]).mean() < 0.1 * expected.std()


def test_invalid_numeric_targets_are_explained(run_command):
    cells = NUMBERS.round(2).astype(str)
    write_table(cells, np.arange(150) < 10)
    error = run_command("label in.csv --target team -o out.csv", 1)
    assert "column 'team' has 10 classes" in error
    assert "regression needs more than 12" in error
    write_table(cells, True)
    assert "labels: not checked" in run_command("audit in.csv --target team -o out.csv")
    with pytest.raises(ValueError, match="label errors need classes"):
        DatasetMap().fit("in.csv").find_label_errors("team")
    cells[3] = "unknown"
    write_table(cells)
    assert "but also 'unknown'" in run_command("label in.csv --target team -o out.csv", 1)


def test_integer_labels_stay_integers(run_command):
    labels = pa.array(CLASSES, pa.int32(), mask=~IS_LABELED)
    filled = DatasetMap().fit(TABLE).fill_labels(labels)
    assert filled.labels.dtype.kind == "i"
    assert filled.labels.tolist() == CLASSES.tolist()
    parquet.write_table(pa.table(TABLE).append_column("team", labels), "in.parquet")
    run_command("label in.parquet --target team -o out.parquet")
    assert parquet.read_table("out.parquet")["team_predicted"][60:].to_pylist() == [*CLASSES[60:]]


def test_spellings_of_a_category_are_duplicates():
    frame = TABLE.assign(channel=NAMES, text=[f"order {row} is late again" for row in range(150)])
    frame.loc[[148, 149]] = frame.loc[[0, 1]].assign(channel=["BILLING", "cards."]).to_numpy()
    duplicates = DatasetMap(encoder=None, n_jobs=1).fit(frame).find_duplicates()
    assert duplicates[["row", "duplicate_of"]].to_numpy().tolist() == [[148, 0], [149, 1]]


@pytest.fixture(scope="module")
def fitted_map():
    return DatasetMap(n_jobs=1).fit(TABLE.assign(channel=NAMES))


def test_invalid_number_is_missing_in_a_batch_of_any_size(fitted_map):
    rows = TABLE.assign(channel=NAMES).astype(str)
    rows.loc[1, "a"] = "tbd"
    with pytest.warns(UserWarning, match="'tbd'"):
        expected = fitted_map.predict(rows)[:3]
    with pytest.warns(UserWarning, match="'tbd'"):
        pd.testing.assert_frame_equal(fitted_map.predict(rows[:3]), expected)


def test_predict_names_missing_columns_and_unknown_categories(fitted_map):
    with pytest.raises(ValueError, match=r"no column 'a', nor 'channel';.*did you mean 'A'"):
        fitted_map.predict(TABLE.rename(columns={"a": "A"}))
    rows = TABLE[:5].assign(channel=["Cards", "", "fax", "fax", "post"])
    assert fitted_map.export_predictions(rows, "out.csv").endswith(
        "column 'channel': 3 of the rows have a category that the model does not know, "
        "such as 'fax'"
    )


@pytest.mark.parametrize("name", ["TextClassifier", "WordVectors", "Word2Vec"])
def test_text_models_identify_a_saved_map(fitted_map, name):
    fitted_map.save("model.nf")
    with pytest.raises(ValueError, match="is a saved map"):
        getattr(text, name).load("model.nf")


def test_predict_accepts_a_record_and_a_lazy_frame(fitted_map):
    rows = TABLE.assign(channel=NAMES)[:2]
    expected = fitted_map.predict(rows)
    pd.testing.assert_frame_equal(fitted_map.predict(rows.iloc[0].to_dict()), expected[:1])
    polars = pytest.importorskip("polars")
    actual = fitted_map.predict(polars.from_pandas(rows).lazy())
    assert isinstance(actual, polars.DataFrame)
    assert actual["x"].to_list() == expected["x"].tolist()
