"""The panels of a fit's figures. Data are marks, the model's records a band, and the model itself a line."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import xarray as xr
from matplotlib.axes import Axes

from ergodrift.models.parts import Array
from ergodrift.report.fit.lettering import label
from ergodrift.report.fit.verdict import WORDING
from ergodrift.report.style import GUIDE, TRUTH

MODEL = "C0"
# Titles that leave no room for a long result.
_BRIEF = {"Chapman–Kolmogorov": "Chapman–K.", "Gaussian residuals": "Normality"}


@dataclass(frozen=True)
class Panels:
    """Those of one variable."""

    assessment: xr.Dataset
    index: int
    time_unit: str
    units: dict[str, str]
    # Without measurement noise, the model's own curves can stand among the data's.
    noiseless: bool

    @property
    def name(self) -> str:
        return str(self.assessment["variable"].values[self.index])

    @property
    def label(self) -> str:
        return label(self.name, self.units.get(self.name))

    @property
    def failed(self) -> list[str]:
        return list(self.assessment["check"].values[self._of_checks("failed")])

    def paths(self, left: Axes, right: Axes) -> None:
        """An excerpt of the data, and one of the model's records on the same scales."""
        times, tracks = self._values("path_time"), self._values("path_track")
        sides = (left, "data", TRUTH, "The data"), (right, "model", MODEL, "A simulated path")
        for axes, part, colour, title in sides:
            values = self._values(f"path_{part}")
            known = np.isfinite(values)
            breaks = np.flatnonzero(np.diff(tracks[known])) + 1
            points = (np.insert(own[known], breaks, np.nan) for own in (times, values))
            axes.plot(*points, color=colour, linewidth=0.5)
            axes.set(xlabel=f"time ({label(self.time_unit)})", ylabel=self.label, xmargin=0)
            axes.set_title(title, loc="left")
        ends = [*left.get_ylim(), *right.get_ylim()]
        for axes in left, right:
            axes.set_ylim(min(ends), max(ends))

    def density(self, axes: Axes) -> None:
        self._compared(axes, "histogram", lambda y: np.maximum(y, 0))
        self._own(axes, "density", "position")
        self._finish(axes, "density", self.label, "density")
        axes.set_ylim(bottom=0)

    def autocorrelation(self, axes: Axes) -> None:
        axes.axhline(0, color=GUIDE, linewidth=0.5)
        self._compared(axes, "correlation", lambda y: np.clip(y, -1, 1))
        self._own(axes, "autocorrelation_curve", "delay")
        self._finish(axes, "autocorrelation", self._lag, "autocorrelation")

    def spectrum(self, axes: Axes) -> None:
        axes.set(xscale="log", yscale="log")
        self._compared(axes, "power", np.exp)
        fast = "fast_spectrum" in self.failed and "spectrum" not in self.failed
        self._finish(
            axes,
            "fast_spectrum" if fast else "spectrum",
            f"cycles per {label(self.time_unit)}",
            "power density",
        )

    def chapman_kolmogorov(self, axes: Axes) -> None:
        points = np.arange(self.assessment.sizes["persistence_point"]).reshape(3, -1)
        for k, (name, marker) in enumerate({"low": "v", "middle": "o", "high": "^"}.items()):
            self._compared(axes, "persistence", lambda y: np.clip(y, 0, 1), points[k], f"C{k}")
            axes.lines[-1].set(label=f"{name} third", marker=marker, markersize=3, color=f"C{k}")
        axes.legend(handles=axes.lines[1::2], handletextpad=0.1, labelspacing=0.2)
        self._finish(axes, "chapman_kolmogorov", self._lag, "chance to be there again")

    def time_asymmetry(self, axes: Axes) -> None:
        axes.axhline(0.5, color=GUIDE, linewidth=0.5)
        self._compared(axes, "rises")
        self._finish(axes, "time_asymmetry", self._lag, "share of rises")

    def homogeneity(self, axes: Axes) -> None:
        self._compared(axes, "differences", lambda y: np.maximum(y, 0) ** 3)
        self._finish(axes, "homogeneity", self.label, "share between stretches")
        axes.set_ylim(bottom=0)

    def cross_correlation(self, axes: Axes) -> None:
        """With the variable that it follows most closely, or for which the check fails."""
        outcome, names = self.assessment.sel(check="cross_correlation"), self.assessment["variable"].values
        points = np.arange(self.assessment.sizes["coupling_point"]).reshape(len(names), -1)
        point = np.argmax(np.nan_to_num(np.abs(self._values("coupling_data")), nan=-1))
        if outcome["check_failed"].values[self.index]:
            point = outcome["check_point"].values[self.index]
        other = point // points.shape[1]
        axes.axhline(0, color=GUIDE, linewidth=0.5)
        self._compared(axes, "coupling", points=points[other])
        self._finish(axes, "cross_correlation", self._lag, f"with earlier {label(str(names[other]))}")

    def drift(self, axes: Axes) -> None:
        axes.axhline(0, color=GUIDE, linewidth=0.5)
        self._compared(axes, "step")
        self._finish(axes, "drift", self.label, f"⟨Δx⟩/Δt, per {label(self.time_unit)}")

    def diffusion(self, axes: Axes) -> None:
        self._compared(axes, "square", lambda y: np.maximum(y, 0))
        self._finish(axes, "diffusion", self.label, f"⟨Δx²⟩/Δt, per {label(self.time_unit)}")
        axes.set_ylim(0, 1.15 * axes.get_ylim()[1])

    def whiteness(self, axes: Axes) -> None:
        axes.axhline(0, color=GUIDE, linewidth=0.5)
        self._compared(axes, "memory")
        self._finish(axes, "whiteness", self._lag, "residual autocorrelation")
        low, high = axes.get_ylim()
        axes.set_ylim(min(low, -0.1), max(high, 0.1))

    def volatility(self, axes: Axes) -> None:
        axes.axhline(0, color=GUIDE, linewidth=0.5)
        self._compared(axes, "clustering")
        self._finish(axes, "volatility", self._lag, "mean correlation of sizes")

    def normality(self, axes: Axes) -> None:
        seen = self._values("residual_data")
        floor = seen[seen > 0].min() / 2
        axes.set_yscale("log")
        points = np.flatnonzero((seen > 0) | (self._values("residual_model") > floor))
        self._compared(axes, "residual", lambda y: np.maximum(y, floor / 100), points)
        self._finish(axes, "normality", "standardised residual", "density")
        axes.set_ylim(floor, 2 * max(seen.max(), 0.4))

    @property
    def _lag(self) -> str:
        return f"lag ({label(self.time_unit)})"

    def _values(self, name: str) -> Array:
        values = self.assessment[name]
        return values.values[self.index] if "variable" in values.dims else values.values

    def _of_checks(self, part: str) -> Array:
        return self.assessment[f"check_{part}"].values[:, self.index]

    def _compared(
        self,
        axes: Axes,
        name: str,
        shown: Callable[[Array], Array] = np.asarray,
        points: Array | slice = slice(None),
        colour: str = MODEL,
    ) -> None:
        at, data, model, spread = (
            self._values(f"{name}_{part}")[points] for part in ("at", "data", "model", "spread")
        )
        known = np.isfinite(at + model + spread)
        ends = (shown(model + side * spread)[known] for side in (-1.96, 1.96))
        axes.fill_between(
            at[known], *ends, color=colour, alpha=0.25, linewidth=0, label="model's records, 95%"
        )
        axes.plot(at[known], shown(model)[known], color=colour, linewidth=0.6, linestyle=(0, (3, 2)))
        every = len(at) // 49 + 1
        axes.plot(at[::every], shown(data)[::every], "o", color=TRUTH, markersize=2.2, label="data", zorder=3)

    def _own(self, axes: Axes, name: str, along: str) -> None:
        if name in self.assessment:
            limits = axes.get_xlim()
            curve(
                axes,
                self._values(along),
                {end: self._values(name + end) for end in ENDS if name + end in self.assessment},
                "model" if self.noiseless else "model, without measurement noise",
            )
            axes.set_xlim(limits)

    def _finish(self, axes: Axes, check: str, across: str, up: str) -> None:
        undecided = check in self.assessment["check"].values[self._of_checks("undecided")]
        title = WORDING[check].title
        if check in self.failed:
            title += ": fails"
        elif undecided:
            title = f"{_BRIEF.get(title, title)}: undecided"
        axes.set_title(title, loc="left")
        axes.set(xlabel=across, ylabel=up)


ENDS = "", "_low", "_high"


def curve(axes: Axes, x: Array, values: dict[str, Array], name: str = "model") -> None:
    """A curve of the model itself, with its interval where it has one."""
    axes.plot(x, values[""], color=MODEL, label=name)
    for end in values.keys() - {""}:
        axes.plot(
            x,
            values[end],
            ":",
            color=MODEL,
            linewidth=0.9,
            label="its 95% interval" if end == "_low" else None,
        )
