import csv

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from napari_asm.io.tables.write import as_text, from_text, write_table


def test_text_stays_text_and_numbers_stay_numbers(tmp_path):
    rows = [{"case": "=1+1", "@x": -1.5}, {"case": 'é, "b"\n', "@x": np.nan, "n": np.int64(-3)}]
    write_table(tmp_path / "t.csv", rows)
    with (tmp_path / "t.csv").open(encoding="utf-8", newline="") as file:
        assert list(csv.reader(file)) == [["case", "'@x", "n"], ["'=1+1", "-1.5", ""], ['é, "b"\n', "", "-3"]]


@given(st.text("'=+-@ \t\ra1"))
def test_escaping_is_reversible(text):
    assert from_text(as_text(text)) == text
    assert not as_text(text).lstrip().startswith(tuple("=+-@"))


def test_a_failure_keeps_the_old_table(tmp_path):
    (tmp_path / "t.csv").write_text("old")
    with pytest.raises(ZeroDivisionError):
        write_table(tmp_path / "t.csv", ({"a": 1 / n} for n in (1, 0)), ["a"])
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]
