"""The ``regenerate`` and ``verify`` commands."""

import argparse
from pathlib import Path

from bpsplines.compendium import DEFAULTS

_MEANINGS = {
    "seed": "seed of the simulated data and of the chains",
    "sweeps": "length of each chain, of which the first third is burn-in",
    "replicates": "simulated data sets for each setting",
}


def add_commands(subparsers: "argparse._SubParsersAction") -> None:
    """Add both commands to a parser. Each sets ``run``, which returns the exit status."""
    about = "run the notebooks, and write the paper's figures and tables and the report"
    parser = subparsers.add_parser("regenerate", help=about, description=about, allow_abbrev=False)
    parser.add_argument(
        "--out",
        type=Path,
        metavar="DIR",
        help="folder for figures/, notebooks/ and paper/ (in a checkout, by default the checkout)",
    )
    for name, value in DEFAULTS.items():
        meaning = f"{_MEANINGS[name]} (default {value})"
        parser.add_argument(f"--{name}", type=int, default=value, metavar="N", help=meaning)
    parser.set_defaults(run=_regenerate)

    about = "regenerate into a scratch folder, and compare every number with the stored one"
    parser = subparsers.add_parser("verify", help=about, description=about, allow_abbrev=False)
    parser.add_argument(
        "--against",
        type=Path,
        metavar="DIR",
        help="a folder that regenerate wrote (by default the project's own results)",
    )
    parser.set_defaults(run=_verify)


def _regenerate(args: argparse.Namespace) -> int:
    from bpsplines.compendium.regeneration import regenerate

    out = regenerate(args.out, **{name: getattr(args, name) for name in DEFAULTS})
    print(f"Wrote figures/, notebooks/ and paper/report.pdf in {out}")
    return 0


def _verify(args: argparse.Namespace) -> int:
    from bpsplines.compendium.verification import verify

    verdicts = verify(args.against)
    width = max(map(len, verdicts))
    for name, verdict in verdicts.items():
        print(f"{name:{width}}  {'ok     ' if verdict.passed else 'DIFFERS'}  {verdict.detail}")
    failed = sum(not verdict.passed for verdict in verdicts.values())
    print(f"{failed} of {len(verdicts)} differ" if failed else f"All {len(verdicts)} agree")
    return 1 if failed else 0
