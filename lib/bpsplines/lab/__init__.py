"""From a lab's file to a folder of results: what ``bpsplines smooth`` is made of."""

from pathlib import Path

NILE = Path(__file__).resolve().parents[1] / "data" / "nile.csv"
NOTEBOOK = "smooth_your_data"
OUTPUTS = ("summary.csv", "curve.csv", "figure.png", "figure.pdf", f"{NOTEBOOK}.ipynb")


def protect(file: Path, out: Path) -> None:
    """Refuse a folder in which a result would take the input's place, under any name or link."""
    for name in OUTPUTS:
        if (out / name).exists() and (out / name).samefile(file):
            raise ValueError(f"{out / name} would overwrite the input; choose another folder")
