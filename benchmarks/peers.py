"""Find the peers, and run the scripts in programs/ in processes of their own.

Numbers travel both ways as files of raw doubles in a temporary folder, so that parsing adds
nothing to a program's time or memory.
"""

import os
import shutil
import sys
import tempfile
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from benchmarks.stopwatch import run_process

PROGRAMS = Path(__file__).parent / "programs"

_VERSION_QUERIES = {
    "R": "cat(format(getRversion()))",
    "mgcv": "cat(format(packageVersion('mgcv')))",
    "JAGS": "cat(format(rjags::jags.version()))",
}


class MissingPeerError(Exception):
    """A peer that a part needs is not installed."""

    def __init__(self, peer: str, variable: str) -> None:
        super().__init__(
            f"{peer} was not found. Create the environment in benchmarks/environment.yml and set "
            f"{variable} to the program in it: see benchmarks/README.md."
        )


def rscript() -> str:
    """The Rscript that RSCRIPT names, or else the one on PATH."""
    found = shutil.which(os.environ.get("RSCRIPT", "Rscript"))
    if found is None:
        raise MissingPeerError("R", "RSCRIPT")
    return found


def pymc_python() -> str:
    """The Python that PYMC_PYTHON names, or else the one beside Rscript."""
    return os.environ.get("PYMC_PYTHON") or str(Path(rscript()).with_name("python"))


def version(peer: str) -> str:
    """The installed version of R, mgcv, JAGS, PyMC or nutpie."""
    if peer in _VERSION_QUERIES:
        command, variable = (rscript(), "-e", _VERSION_QUERIES[peer]), "RSCRIPT"
    else:
        query = f"from importlib.metadata import version; print(version({peer!r}))"
        command, variable = (pymc_python(), "-c", query), "PYMC_PYTHON"
    try:
        return run_process(*command).output
    except ChildProcessError:
        raise MissingPeerError(peer, variable) from None


def run_program(name: str, *words: str, **inputs: ArrayLike) -> dict[str, np.ndarray]:
    """Run a script of programs/; return its outputs, flat, and its peak `megabytes`."""
    if name.endswith(".R"):
        command = [rscript(), "--vanilla", "-e", f"source({str(PROGRAMS / 'exchange.R')!r})"]
        command += ["-e", f"source({str(PROGRAMS / name)!r})"]
    else:
        command = [pymc_python() if name == "nuts.py" else sys.executable, str(PROGRAMS / name)]
    with tempfile.TemporaryDirectory() as folder:
        for key, value in inputs.items():
            np.asarray(value, dtype=float).tofile(Path(folder, f"{key}.in"))
        usage = run_process(*command, folder, *words)
        outputs = {path.stem: np.fromfile(path) for path in Path(folder).glob("*.out")}
    return outputs | {"megabytes": np.array([usage.megabytes])}
