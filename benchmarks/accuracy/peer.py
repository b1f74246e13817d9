"""Fits SFI to saved records, in an environment that has it. Usage: python peer.py DEGREE FILE.npz..."""

import sys
from pathlib import Path

import numpy as np
from SFI import OverdampedLangevinInference, TrajectoryCollection
from SFI.bases import monomials_up_to


def predict(
    record: np.ndarray, step: float, degree: int, states: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The drift at `states`, and σσᵀ, by the recipe of SFI's own quick start."""
    inference = OverdampedLangevinInference(TrajectoryCollection.from_arrays(X=record, dt=step))
    inference.compute_diffusion_constant()
    inference.infer_force_linear(monomials_up_to(order=degree, dim=record.shape[1], rank="vector"))
    inference.sparsify_force(criterion="PASTIS")
    return np.asarray(inference.force_inferred(states)), 2 * np.asarray(inference.diffusion_average)


for path in map(Path, sys.argv[2:]):
    degree, saved = int(sys.argv[1]), np.load(path)
    drift, diffusion = predict(saved["record"], float(saved["step"]), degree, saved["states"])
    np.savez(path.with_suffix(f".sfi{degree}.npz"), drift=drift, diffusion=diffusion)
