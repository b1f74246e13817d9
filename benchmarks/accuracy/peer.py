"""Fits SFI to saved records, where it is installed. Usage: python peer.py METHOD DEGREE FILE.npz..."""

import sys
from pathlib import Path

import numpy as np
from SFI import OverdampedLangevinInference, TrajectoryCollection
from SFI.bases import monomials_up_to


def predict(
    record: np.ndarray, step: float, method: str, degree: int, states: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The drift at `states`, and σσᵀ. The linear method follows the recipe of SFI's own quick start."""
    inference = OverdampedLangevinInference(TrajectoryCollection.from_arrays(X=record, dt=step))
    basis = monomials_up_to(order=degree, dim=record.shape[1], rank="vector")
    if method == "linear":
        inference.compute_diffusion_constant()
        inference.infer_force_linear(basis)
        inference.sparsify_force(criterion="PASTIS")
    else:
        inference.infer_force(basis)
    return np.asarray(inference.force_inferred(states)), 2 * np.asarray(inference.diffusion_average)


for path in map(Path, sys.argv[3:]):
    method, degree, saved = sys.argv[1], int(sys.argv[2]), np.load(path)
    drift, diffusion = predict(saved["record"], float(saved["step"]), method, degree, saved["states"])
    np.savez(path.with_suffix(f".{method}{degree}.npz"), drift=drift, diffusion=diffusion)
