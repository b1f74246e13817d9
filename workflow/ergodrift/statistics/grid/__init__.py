"""The deterministic solver for an SDE or its Euler–Maruyama chain, in one and two dimensions."""
