import csv

import numpy as np
import pandas as pd
import pytest

from bpsplines.lab.writer import write_csv


def written(table, tmp_path):
    write_csv(pd.DataFrame(table), tmp_path / "out.csv")
    with (tmp_path / "out.csv").open(encoding="utf-8-sig", newline="") as file:
        return list(csv.reader(file))


@pytest.mark.parametrize("text", ["=1+1", "+dose", "-ve control", "@home", " =A1", "-1+1"])
def test_a_name_that_would_run_as_a_formula_gets_an_apostrophe(tmp_path, text):
    assert written({text: [text]}, tmp_path) == [["'" + text], ["'" + text]]


@pytest.mark.parametrize("text", ["007", "NA", "-1", "a=b", 'a, "b"', "two\nlines", "Zoë"])
def test_other_names_are_written_as_they_are(tmp_path, text):
    assert written({text: [text]}, tmp_path) == [[text], [text]]


def test_numbers_keep_their_sign_and_digits_and_missing_cells_are_empty(tmp_path):
    rows = written({"id": ["a", None], "value": [-1 / 3, np.nan]}, tmp_path)
    assert rows[1:] == [["a", repr(-1 / 3)], ["", ""]]


@pytest.mark.parametrize(("label", "start"), [("Zoë", b"\xef\xbb\xbfid"), ("Zoe", b"id")])
def test_only_a_file_with_accents_has_a_byte_order_mark(tmp_path, label, start):
    written({"id": [label]}, tmp_path)
    assert (tmp_path / "out.csv").read_bytes().startswith(start)
