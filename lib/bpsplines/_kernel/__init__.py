"""Compiled loops. They take arrays, allocate nothing and never meet bad input."""
