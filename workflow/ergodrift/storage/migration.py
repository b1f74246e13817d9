"""Turns the description of a model in an earlier format into one of today's. Arrays stay as they are."""

from typing import Any

from ergodrift.errors import InputError
from ergodrift.models.dynamics import MAX_VARIABLES

# Format 1 named the classes and attributes of its day. Here are their kinds in format 2, and the fields
# whose names differ. This table describes files that exist, so it never changes.
_ESTIMATE = {"value": "function", "features": "basis", "modes": "covariance_factors", "first": "first_factor"}
_FORMAT_1: dict[str, tuple[str, dict[str, str]]] = {
    "Dynamics": ("sde", {}),
    "Formulas": ("formulas", {"texts": "expressions"}),
    "Affine": ("affine", {}),
    "Sum": ("sum", {"parts": "terms"}),
    "Standardised": ("standardised", {"inner": "function"}),
    "OnCircles": ("circle_embedding", {"inner": "function", "ranges": "angles"}),
    "Expansion": ("basis_expansion", {"features": "basis", "weights": "coefficients"}),
    "ReLU": ("relu_basis", {"directions": "weights", "offsets": "biases"}),
    "KernelSections": ("kernel_basis", {"landmarks": "centres"}),
    "Products": ("tensor_product_basis", {}),
    "Region": ("convex_region", {}),
    "Guarded": ("restoring_tails", {"inner": "function"}),
    "GuardedArcs": ("restoring_tails_on_arcs", {"inner": "function", "ranges": "angles"}),
    "Uncertain": ("estimate", _ESTIMATE),
    "Misfit": ("estimate_with_residual", _ESTIMATE | {"missed": "residual"}),
    "ConstantNoise": ("constant_noise", {"matrix": "sigma"}),
    "UncertainNoise": (
        "estimated_constant_noise",
        {"matrix": "sigma", "modes": "covariance_factors", "first": "first_factor"},
    ),
    "StateNoise": ("sparse_noise", {}),
    "VaryingNoise": (
        "heteroscedastic_noise",
        {"floor": "least_variances", "mixing": "unit_noise", "silent": "degenerate"},
    ),
    "VaryingCorrelation": ("correlated_noise", {"pairs": "correlations"}),
}


def _from_format_1(stored: Any) -> Any:
    match stored:
        case list():
            return [_from_format_1(item) for item in stored]
        case {"value": value}:
            return value
        case {"array": _}:
            return stored
        case {"kind": str(name), "attributes": dict(attributes)} if name in _FORMAT_1:
            kind, renamed = _FORMAT_1[name]
            fields: dict[str, Any] = {
                renamed.get(key) or key: _from_format_1(own) for key, own in attributes.items()
            }
            if kind == "sde":
                fields |= _from_notes(fields.pop("notes", None) or {})
            return {"kind": kind} | fields
    raise InputError(f"format 1 has nothing like {stored!r:.80}.")


def _from_notes(notes: Any) -> dict[str, Any]:
    """Format 1 kept a fit in one object of free JSON. What no learner wrote there becomes annotations."""
    if not isinstance(notes, dict) or "learner" not in notes:
        return {"annotations": notes}
    rest = dict(notes)

    def taken(*names: str) -> dict[str, Any]:
        return {name: rest.pop(name) for name in names if name in rest}

    fit = taken("learner", "samples", "markov_time", "audit", "epsilon", "drift_error")
    fit |= {"kind": "fit", "chain": fit["learner"]["method"] != "auto", "stationary": True}
    fit |= taken("stationary")
    equations = rest.pop("equations", {})
    fit["summary"] = {
        "kind": "summary",
        "equations": equations.get("text"),
        "latex": equations.get("latex"),
        "warnings": [own for own in rest.pop("warnings", []) if own not in rest.get("reading", [])],
    } | taken("family", "description", "coefficients", "memory", "coarse", "too_coarse", "corrections")
    if "observed" in rest:
        exact = [0.0] * min(rest.pop("observed"), MAX_VARIABLES + 1)
        fit["observation"] = {"kind": "observation", "noise": rest.pop("measurement_noise", exact)}
        fit["observation"] |= taken("spikes") | {
            kind: {"kind": kind} | {key: own for key, own in part.items() if key != "period"}
            for kind, part in taken("season", "trend").items()
        }
    if "dt" in rest:
        fit["data"] = {"kind": "data_summary", "step": rest.pop("dt")}
        fit["data"] |= taken("increments", "time_unit", "units", "reading", "visited")
    return {"fit": fit, "annotations": rest}


# Step k leads from format k + 1 to the next.
STEPS = (_from_format_1,)


def migrated(description: Any, version: int) -> Any:
    for step in STEPS[version - 1 :]:
        description = step(description)
    return description
