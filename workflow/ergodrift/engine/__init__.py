"""Euler-Maruyama stepping, random numbers and streaming sums, on CPUs and GPUs."""
