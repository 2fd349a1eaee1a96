"""Read the columns to be smoothed from a file, as people save it."""

from collections.abc import Collection, Sequence
from os import PathLike
from pathlib import Path

import numpy as np
import pandas as pd

from bpsplines.lab.column import Column, tidy
from bpsplines.lab.dates import ORDERS, holds_dates, read_dates
from bpsplines.lab.layout import read_columns
from bpsplines.lab.numbers import MARKS, read_numbers

MAX_MEGABYTES = 500

_WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods", ".numbers")


def read_table(
    path: str | PathLike[str],
    *,
    x: str,
    y: str,
    by: str | Sequence[str] | None = None,
    sd: str | None = None,
    decimal: str | None = None,
    dates: str | None = None,
    missing: Collection[str] = (),
    encoding: str = "utf-8-sig",
) -> pd.DataFrame:
    """Read the named columns of a delimited text file.

    Parameters
    ----------
    x, y, by, sd
        Column names, in any letter case. `x` holds numbers or dates, and `by` text.
    decimal : {"point", "comma"}, optional
        The decimal mark, for a file that leaves it open.
    dates : {"dmy", "mdy", "ymd"}, optional
        The order of day, month and year, for a file that leaves it open.
    missing
        More cell contents to read as missing, such as ``["<LOQ", "-999"]``.

    Returns
    -------
    DataFrame
        The columns under the names given here, indexed by their row in the file.

    Raises
    ------
    ValueError
        If anything is unreadable or ambiguous. The message names the row, column and cause.
    """
    for option, value, allowed in (("decimal", decimal, MARKS), ("dates", dates, ORDERS)):
        if value is not None and value not in allowed:
            raise ValueError(f"{option} must be one of {', '.join(allowed)}, not {value!r}")
    path = Path(path)
    groups = [by] if isinstance(by, str) else list(by or ())
    marks = [missing] if isinstance(missing, str) else missing
    try:
        columns, separator = _read(path, [*groups, x, y, *([] if sd is None else [sd])], encoding)
        table = pd.DataFrame(index=pd.Index(np.asarray(columns[0].rows), name="row"))
        measured = [column.cleaned(marks) for column in columns[len(groups) :]]
        if holds_dates(measured[0]):
            table[x] = read_dates(measured.pop(0), dates)
        for column, values in zip(
            measured, read_numbers(measured, separator, decimal), strict=True
        ):
            table[column.name] = np.where(np.isin(values, _codes(marks)), np.nan, values)
        complete = table[[x, y]].notna().all(axis=1).to_numpy()
        for place, column in enumerate(columns[: len(groups)]):
            table.insert(place, column.name, _labels(column, complete))
    except ValueError as error:
        raise ValueError(f"{path.name}: {error}") from None
    return table.dropna(how="all")


def _read(path: Path, names: list[str], encoding: str) -> tuple[list[Column], str]:
    if path.suffix.lower() in _WORKBOOKS:
        raise ValueError("this is a workbook; save its sheet as CSV UTF-8")
    if (megabytes := path.stat().st_size / 1e6) > MAX_MEGABYTES:
        raise ValueError(f"the file has {megabytes:,.0f} MB, and the limit is {MAX_MEGABYTES} MB")
    try:
        with path.open(encoding=encoding) as file:
            return read_columns(file, names)
    except UnicodeError:
        raise ValueError(
            f"this is not {encoding.removesuffix('-sig')} text; save it as CSV UTF-8, or name its "
            "encoding, as in --encoding cp1252 or --encoding utf-16"
        ) from None
    except LookupError:
        raise ValueError(f"there is no text encoding called {encoding!r}") from None


def _codes(marks: Collection[str]) -> np.ndarray:
    """The marks for a missing value that are numbers: -999 also stands for -999.00."""
    return pd.to_numeric(np.array(list(marks), dtype=object), errors="coerce").astype(float)


def _labels(column: Column, complete: np.ndarray) -> np.ndarray:
    """Group labels, as text: 007 is not 7, and NA may be someone's initials."""
    spelling = {cell: tidy(cell) or None for cell in set(column.cells)}
    labels = np.array([spelling[cell] for cell in column.cells], dtype=object)
    orphans = np.flatnonzero(pd.isna(labels) & complete)
    if len(orphans):
        raise column.fault(orphans[0], "is empty, so this measurement has no group; fill it in")
    return labels
