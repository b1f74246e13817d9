"""The model's coefficients where the data are, tabulated for figures and tables."""

import numpy as np
import xarray as xr
from scipy.optimize import brentq

from ergodrift.analysis.budget import coefficient_bands
from ergodrift.models.dynamics import Dynamics
from ergodrift.models.parts import Array

DIFFUSION = "σσᵀ (not σ, and not σσᵀ/2)"


def portrait(model: Dynamics, states: Array, extent: Array) -> xr.Dataset:
    """`extent` is the range of the observed variables. `row` and `column` include the hidden ones."""
    centre, scale = states.mean(axis=0), np.where(states.std(axis=0) > 0, states.std(axis=0), 1)
    drift = model.drift.evaluate(states)
    slopes = np.linalg.lstsq((states - centre) / scale, drift - drift.mean(axis=0))[0].T
    slopes = np.where(np.abs(slopes) > 1e-9 * drift.std(axis=0)[:, None], slopes / scale, 0)
    matrices = {
        "drift_matrix": (slopes, "the linear drift nearest to the model's"),
        "diffusion_matrix": (model.diffusion(states).mean(axis=0), f"mean of {DIFFUSION}"),
    }
    dataset = xr.Dataset(
        {name: (("row", "column"), values, {"long_name": text}) for name, (values, text) in matrices.items()},
        {"row": list(model.variables), "column": list(model.variables)},
    )
    box = np.array([states.min(axis=0), states.max(axis=0)])
    box[:, : extent.shape[1]] = extent
    box = np.clip(box, *model.limits)
    if model.dimension > 2:
        return dataset
    return dataset.merge(_line(model, box) if model.dimension == 1 else _plane(model, box, states))


def _line(model: Dynamics, box: Array) -> xr.Dataset:
    x = np.linspace(box[0, 0], box[1, 0], 401)
    drift = model.drift.evaluate(x[:, None])[:, 0]
    potential = -np.append(0, np.cumsum(np.diff(x) * (drift[1:] + drift[:-1]) / 2))
    zeros = np.array(
        [
            brentq(lambda at: model.drift(np.array([[at]]))[0, 0], x[k], x[k + 1], xtol=1e-9 * (x[1] - x[0]))
            for k in np.flatnonzero((drift[1:] > 0) != (drift[:-1] > 0))
        ]
    )
    slopes = model.jacobian(zeros[:, None], np.ptp(x))[:, 0, 0] if len(zeros) else zeros
    variables = {
        "drift_curve": ("state", drift),
        "diffusion_curve": ("state", model.diffusion(x[:, None])[:, 0, 0], {"long_name": DIFFUSION}),
        "potential": ("state", potential - potential.min(), {"long_name": "U, with drift = −U′"}),
        "fixed_point": ("zero", zeros),
        "fixed_point_slope": ("zero", slopes),
    }
    for name, values in coefficient_bands(model, x[:, None]).items():
        variables[name.replace("_", "_curve_")] = "state", values.ravel()
    return xr.Dataset(variables, {"state": x})


def _plane(model: Dynamics, box: Array, states: Array) -> xr.Dataset:
    across, up = np.linspace(box[0], box[1], 41).T
    points = np.stack(np.meshgrid(across, up), axis=-1).reshape(-1, 2)
    shape, dimensions = (len(up), len(across), 2), ("up", "across", "row")
    sizes = np.einsum("nii->ni", model.diffusion(points))
    variables = {
        "drift_field": (dimensions, model.drift.evaluate(points).reshape(shape)),
        "diffusion_field": (dimensions, sizes.reshape(shape), {"long_name": f"diagonal of {DIFFUSION}"}),
        "visited": (("visit", "row"), states[:: len(states) // 2000 + 1]),
    }
    return xr.Dataset(variables, {"across": across, "up": up})
