"""The replication of Jullion and Lambert's paper: what its notebooks share, and their driver."""

NOTEBOOKS = (
    "01_basic_model",
    "02_robust_priors",
    "03_simulation_study",
    "04_adaptive_penalties",
    "05_discussion",
)
# The parameters of every notebook above, with the values behind the committed results.
DEFAULTS = {"seed": 0, "sweeps": 3000, "replicates": 100}
