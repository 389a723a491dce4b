"""Which outputs and inputs `label` and `suggest` accept."""

from pathlib import Path

import pandas as pd
import pytest

from nearfield.cli import main
from nearfield.workflow import DatasetMap


def test_label_needs_a_table_or_a_model_to_write(capsys):
    Path("in.csv").write_text(
        "kg,kind\n" + "".join(f"{kg},{kg > 20}\n" for kg in [3, 4, 28, 31] * 6)
    )
    assert main(["label", "in.csv", "--target", "kind"]) == 1
    assert "-o, or the model with --save-model" in capsys.readouterr().err
    assert main(["label", "in.csv", "--target", "kind", "--save-model", "model.nf", "-q"]) == 0
    predictions = DatasetMap.load("model.nf").predict(pd.DataFrame({"kg": [30, 2]}))
    assert predictions["label"].tolist() == ["True", "False"]


@pytest.mark.parametrize(
    "command",
    ["label in.csv --labels a.csv --labels b.csv -o c.csv", "suggest x -o a.csv -o b.csv"],
)
def test_repeated_single_file_option_is_rejected(command, capsys):
    with pytest.raises(SystemExit):
        main(command.split())
    assert "may be given only once" in capsys.readouterr().err
