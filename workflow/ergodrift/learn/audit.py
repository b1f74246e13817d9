"""The constants in the paper's assumptions, for a learned model. docs/audit.md defines them."""

from typing import Any

import numpy as np

from ergodrift.learn import accuracy
from ergodrift.learn.audit_proofs import proved_constants
from ergodrift.learn.audit_samples import Probe
from ergodrift.models.dynamics import Dynamics
from ergodrift.models.parts import Array

MEANINGS = {
    "lipschitz": "K₁: the drift changes by at most this much per unit of distance (Assumption 2.1 i).",
    "noise_lipschitz": "K₁: σ changes by at most this much per unit of distance (Assumption 2.1 i).",
    "linear_growth": "K₂: drift and σ are at most this times √(1 + ‖x‖²) (Assumption 2.1 ii).",
    "dissipativity_rate": "β in ⟨x, b(x)⟩ ≤ α − β‖x‖²: how strongly the drift pulls inward far out.",
    "dissipativity_offset": "α in ⟨x, b(x)⟩ ≤ α − β‖x‖²: the pull is inward where ‖x‖² exceeds α/β.",
    "lyapunov_rate": "a₁ in LV ≤ −a₁V + d₁: how fast a quadratic V decays on average (Assumption 2.3).",
    "lyapunov_offset": "d₁ in LV ≤ −a₁V + d₁: the long-run mean of V is at most d₁/a₁ (Assumption 2.3).",
    "consistency": "K₃: the drift's error is at most this times ε√(1 + ‖x‖²) everywhere, eq. (28).",
}


def audit(
    dynamics: Dynamics, states: Array, truth: Dynamics | None = None, epsilon: float | None = None
) -> dict[str, dict[str, Any]]:
    """Each constant's `value` (None if there is none), whether it is `proved`, and its `meaning`.

    A proved bound can be loose, so `sampled` stands beside it. `lyapunov_rate` also has the `centre` c and
    `matrix` Q of V = 1 + (x − c)ᵀQ(x − c). `epsilon` is that of (27) unless it is given.
    """
    with np.errstate(all="ignore"):
        probe = Probe(dynamics, states)
        proved, function = proved_constants(dynamics, probe.whitening, truth)
        function = function or probe.lyapunov_function()
        sampled = {
            "lipschitz": probe.lipschitz(dynamics.drift.evaluate),
            "noise_lipschitz": probe.noise_lipschitz(),
            "linear_growth": probe.linear_growth(),
            **probe.dissipativity(proved.get("dissipativity_rate")),
            **probe.lyapunov(*function, proved.get("lyapunov_rate")),
        }
        if truth is not None:
            epsilon = accuracy.epsilon(dynamics, truth, probe.data) if epsilon is None else epsilon
            sampled["consistency"] = probe.drift_error(truth)
            for constants in sampled, proved:
                if constants.get("consistency"):
                    constants["consistency"] /= np.float64(epsilon)

    report: dict[str, dict[str, Any]] = {}
    for name, seen in sampled.items():
        report[name] = {
            "value": _plain(proved.get(name, seen)),
            "proved": name in proved,
            "meaning": MEANINGS[name],
        }
        if report[name]["proved"] and report[name]["value"] is not None and not name.endswith("_rate"):
            report[name]["sampled"] = _plain(seen)
    if report["lyapunov_rate"]["value"] is not None:
        report["lyapunov_rate"] |= {"centre": function[0].tolist(), "matrix": function[1].tolist()}
    return report


def _plain(value: float) -> float | None:
    return float(value) if np.isfinite(value) else None
