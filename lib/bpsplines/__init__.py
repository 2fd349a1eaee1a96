"""Robust, spatially adaptive Bayesian P-splines."""
