import re

import numpy as np
import pandas as pd
import pytest

import bpsplines as bp
from bpsplines.lab import panels, results

ODD = r"$\bad{$"  # as mathematics, this would raise when drawn


@pytest.fixture(scope="module")
def table():
    days = pd.date_range("2024-01-01", periods=15)
    values = np.sin(np.arange(15) / 3) + np.random.default_rng(0).normal(0, 0.1, 15)
    return pd.DataFrame({"site": [ODD] * 14 + ["lone"], "day": days, ODD: values})


@pytest.fixture(scope="module")
def fits(table):
    return bp.fit_groups(table, "day", ODD, "site", n_jobs=1)


def test_each_group_has_a_panel_and_a_failed_one_shows_its_reason(fits):
    [figure] = panels.pages(fits)
    figure.draw_without_rendering()
    fitted, failed = figure.axes
    assert (fitted.get_title(), failed.get_title()) == (f"site {ODD}", "site lone")
    assert (figure.get_supxlabel(), figure.get_supylabel()) == ("day", ODD)
    assert len(fitted.lines[0].get_xdata()) == 14
    assert failed.texts[0].get_text().startswith("Not fitted: too few")


def test_very_many_groups_go_on_sheets_that_leave_none_out(table, tmp_path):
    lone = table.iloc[[-1] * 99].assign(site=[f"s{i}" for i in range(99)])
    fits = bp.fit_groups(pd.concat([table, lone]), "day", ODD, "site", n_jobs=1)
    first, second = (sheet.axes[0] for sheet in panels.pages(fits))
    titles = [text.get_text().split("\n")[0] for text in (*first.texts, *second.texts)]
    assert titles == [f"site {label}" for label in fits.summary()["site"]]
    dots = first.lines[0].get_xydata()
    assert len(dots) == 14
    assert ((dots > 0) & (dots < 1)).all()
    assert dots[:, 1].argmin() == table[ODD][:14].argmax()  # a sheet's y runs downward
    results.write(fits, b"", tmp_path)
    assert len(re.findall(rb"/Type /Page\b", (tmp_path / "figure.pdf").read_bytes())) == 2
    assert results.findings(fits)[-1] == "The summary shows 95 more not fitted or not converged."


def test_nothing_fitted_is_an_error(table):
    with pytest.raises(ValueError, match="no group could be fitted; group 'lone': too few"):
        results.findings(bp.fit_groups(table.tail(1), "day", ODD, "site"))


def test_a_failure_while_writing_leaves_no_files(fits, tmp_path, monkeypatch):
    def full_disk(fits):
        raise OSError("no space left")

    monkeypatch.setattr(panels, "pages", full_disk)
    with pytest.raises(OSError, match="no space"):
        results.write(fits, b"", tmp_path / "out")
    assert not list(tmp_path.iterdir())
