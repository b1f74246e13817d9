"""A figure for each experiment in `ergodrift.theory`, drawn from its dataset alone."""
