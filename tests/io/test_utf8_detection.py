"""The encoding of files whose first non-ASCII byte is beyond the sample of the UTF-8 shortcut."""

import pytest

from nearfield import tables

ASCII_PREFIX = "city,count\n" + "Paris,1\n" * 5000


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_late_non_ascii_cell_is_decoded(encoding, tmp_path):
    (path := tmp_path / "cities.csv").write_text(ASCII_PREFIX + "Köln,2\n", encoding)
    assert tables.read(path)["city"].iloc[-1] == "Köln"


def test_late_invalid_byte_is_reported_with_its_line(tmp_path):
    (path := tmp_path / "cities.csv").write_text(ASCII_PREFIX + "Köln,2\n", "cp1252")
    with pytest.raises(ValueError, match="line 5002 is not utf-8 text"):
        tables.read(path, encoding="utf-8")
