"""Decides what the state is: the samples, a signal beneath them, or more than was measured."""
