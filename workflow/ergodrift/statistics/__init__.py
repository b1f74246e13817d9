"""Invariant statistics of a model: from long runs, from a grid, or in closed form."""
