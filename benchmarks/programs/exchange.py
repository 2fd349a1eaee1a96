"""The Python end of peers.run_program."""

import sys
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

folder, *words = sys.argv[1:]


def receive(name: str) -> np.ndarray:
    return np.fromfile(Path(folder, f"{name}.in"))


def send(name: str, value: ArrayLike) -> None:
    """Append to an output, so that a loop can send one replicate at a time."""
    with Path(folder, f"{name}.out").open("ab") as file:
        np.asarray(value, dtype=float).tofile(file)
