"""The parts of `exact`."""
