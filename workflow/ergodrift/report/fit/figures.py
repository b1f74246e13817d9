"""The figures of a fit."""

import json
from collections.abc import Iterator
from typing import Any

import numpy as np
import xarray as xr
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ergodrift.errors import InputError, suggest
from ergodrift.models.dynamics import Dynamics
from ergodrift.report.fit.lettering import label, tidy
from ergodrift.report.fit.panels import ENDS, MODEL, Panels, curve
from ergodrift.report.style import GUIDE, PAGE_WIDTH, TRUTH, Plate, panels_of, styled

# Beyond this many variables only the worst is drawn in full, and an overview shows the first few.
_IN_FULL, _IN_OVERVIEW = 2, 12
# These checks get a panel only where they fail.
_IF_FAILED = "time_asymmetry", "homogeneity", "volatility"
_PATHS = (
    "A part of the record stands beside a path that the model makes from the same first sample, observed "
    "as the data were. Gaps are closed, tracks lie end to end, and any cycle or trend is left out of both. "
    "They should look alike, but not move together."
)
_BAND = (
    "The band holds 95% of the model's records, observed as the data were, around their dashed mean. "
    "A right model leaves a mark outside now and then."
)


def plates(model: Dynamics, assessment: xr.Dataset) -> Iterator[Plate]:
    for plate in _drawn(model, assessment):
        for axes in panels_of(plate.figure):
            tidy(axes)
        yield plate


def figure_named(model: Dynamics, assessment: xr.Dataset, name: str | None) -> Figure:
    names = []
    with styled():
        for plate in plates(model, assessment):
            if name in (None, plate.name):
                return plate.figure
            names.append(plate.name)
    raise InputError(f"name: there is no figure {name!r}. {suggest(name, names)}")


def _drawn(model: Dynamics, assessment: xr.Dataset) -> Iterator[Plate]:
    data = model.data
    assert data
    noiseless = not model.observation.noise.any()
    views = [
        Panels(assessment, k, data.time_unit, data.units, noiseless)
        for k in range(assessment.sizes["variable"])
    ]
    if model.dimension == 1:
        yield _line(assessment, views[0])
    elif model.dimension == 2:
        yield _plane(model, assessment, views)
    else:
        yield Plate(
            "model", _with_paths(0, 1, 0, views[:4], legend=False)[0], f"{_in_turn(views[:4])}. {_PATHS}"
        )
    trouble = np.nan_to_num((assessment["check_gap"] / assessment["check_allowed"]).values).max(axis=0)
    for k in range(len(views)) if len(views) <= _IN_FULL else [trouble.argmax()]:
        yield _checks(assessment, views[k], with_steps=model.dimension > 1)
    if len(views) > _IN_FULL and assessment.attrs["stationary"]:
        for name in "density", "autocorrelation":
            yield _overview(views[:_IN_OVERVIEW], name)
    responses = json.loads(assessment.attrs["answers"])["responses"]
    for k, found in enumerate((found for found in responses if "curves" in found), 1):
        yield _response(found, k, data.time_unit)
    yield _record(assessment, views[:4])


def _line(assessment: xr.Dataset, view: Panels) -> Plate:
    figure, (drift, diffusion, potential) = _with_paths(3, 3, 2.2, [view])
    x, rate = assessment["state"].values, f"per {label(view.time_unit)}"
    for axes, name, text in (drift, "drift", "drift b"), (diffusion, "diffusion", "σσᵀ"):
        own = f"{name}_curve"
        curve(axes, x, {end: assessment[own + end].values for end in ENDS if own + end in assessment})
        getattr(view, name)(axes)
        axes.set_ylabel(f"{text}, {rate}")
    potential.plot(x, assessment["potential"].values, color=MODEL)
    points, stable = assessment["fixed_point"].values, assessment["fixed_point_slope"].values < 0
    for chosen, fill, name in (
        (points[stable], "C1", "stable point"),
        (points[~stable], "white", "unstable point"),
    ):
        if len(chosen):
            depth = np.interp(chosen, x, assessment["potential"].values)
            potential.plot(chosen, depth, "o", color="C1", markerfacecolor=fill, label=name)
    potential.set(xlabel=view.label, ylabel="potential U")
    potential.set_title("Potential", loc="left")
    _legend(figure)
    caption = (
        "The drift b, the diffusion σσᵀ, and the potential U with b = −U′, over the range of the data. "
        f"Marks are the data's mean Δx/Δt and Δx²/Δt. {_BAND} Marks and band leave the line where the step "
        "is coarse or the measurements are noisy or averaged. "
        f"{_PATHS}"
    )
    return Plate("model", figure, caption)


def _plane(model: Dynamics, assessment: xr.Dataset, views: list[Panels]) -> Plate:
    view, sizes = views[0], assessment["diffusion_field"].values
    varying = np.flatnonzero(np.ptp(sizes, axis=(0, 1)) > 1e-9 * sizes.max(axis=(0, 1))).tolist()
    varies = bool(varying)
    count = 1 + len(varying)
    figure, all_axes = _with_paths(count, count, 2.3 if varies else 3.4, views, legend=False)
    across, up, field = (assessment[name].values for name in ("across", "up", "drift_field"))
    all_axes[0].plot(*assessment["visited"].values.T, ".", color=GUIDE, markersize=1.5, alpha=0.5, zorder=0)
    all_axes[0].streamplot(
        across,
        up,
        field[..., 0],
        field[..., 1],
        density=0.7 if varies else (1.2, 0.7),
        color=MODEL,
        linewidth=0.7,
        arrowsize=0.7,
    )
    all_axes[0].set_title("Drift", loc="left")
    names = [label(name, view.units.get(name)) for name in model.variables]
    for k, axes in zip(varying, all_axes[1:], strict=True):
        mesh = axes.pcolormesh(across, up, sizes[..., k], vmin=0, rasterized=True)
        figure.colorbar(mesh, fraction=0.25, pad=0.04, aspect=25)
        axes.set_title(f"σσᵀ of {label(model.variables[k])}", loc="left")
    for axes in all_axes:
        axes.set(xlabel=names[0], ylabel=names[1], xlim=across[[0, -1]], ylim=up[[0, -1]])
    dots = "the data" if assessment.sizes["variable"] == 2 else "states that the model visits"
    caption = (
        f"Where the drift alone would carry the state. Grey dots are {dots}. Far from them it is a guess."
    )
    return Plate(
        "model",
        figure,
        caption + f" Beside it is σσᵀ where it varies, per {view.time_unit}." * varies + f" {_PATHS}",
    )


def _checks(assessment: xr.Dataset, view: Panels, with_steps: bool) -> Plate:
    elsewhere = {"moments", "fast_spectrum", *(() if with_steps else ("drift", "diffusion"))}
    elsewhere |= {*_IF_FAILED} - {*view.failed}
    names = [name for name in assessment["check"].values if name not in elsewhere]
    figure, all_axes = _grid(len(names), 2 if len(names) in (2, 4) else 3, 2.0)
    for name, axes in zip(names, all_axes, strict=True):
        getattr(view, name)(axes)
    _legend(figure)
    caption = f"The checks for {view.name}. {_BAND}"
    if assessment.sizes["variable"] > _IN_FULL:
        caption += " Of all the variables, this one fits worst."
    return Plate(f"checks-{view.index + 1}", figure, caption)


def _overview(views: list[Panels], name: str) -> Plate:
    figure, all_axes = _grid(len(views), min(4, len(views)), 1.6)
    for view, axes in zip(views, all_axes, strict=True):
        getattr(view, name)(axes)
        axes.set_title(label(view.name) + "".join(axes.get_title(loc="left").partition(":")[1:]), loc="left")
    _legend(figure)
    return Plate(f"overview-{name}", figure, f"The {name} of {_in_turn(views)}. {_BAND}")


def _response(found: dict[str, Any], index: int, unit: str) -> Plate:
    shown = list(found["curves"].items())[:_IN_OVERVIEW]
    figure, all_axes = _grid(len(shown), min(3, len(shown)), 2.0)
    for axes, (name, parts) in zip(all_axes, shown, strict=True):
        axes.axhline(0, color=GUIDE, linewidth=0.5)
        ends = zip(ENDS, parts.values(), strict=True)
        curve(axes, found["delays"], {end: values for end, values in ends if values is not None})
        axes.set(
            xlabel=f"time after the kick ({label(unit)})", ylabel=f"shift of {label(name)} / ε", xmargin=0
        )
    _legend(figure)
    caption = (
        f"The response function: how far each mean is shifted after the state is kicked by ε × "
        f"({', '.join(found['forcing'])}). The area under it is the lasting shift under a steady forcing."
    )
    return Plate(f"response-{index}", figure, caption)


def _record(assessment: xr.Dataset, views: list[Panels]) -> Plate:
    figure, all_axes = _grid(len(views), 1, 1.4, legend=False)
    for view, axes in zip(views, all_axes, strict=True):
        low, high = (assessment[f"trace_{end}"].values[view.index] for end in ("low", "high"))
        axes.fill_between(assessment["elapsed"].values, low, high, color=TRUTH, linewidth=0.4)
        axes.set(ylabel=view.label, xmargin=0)
    all_axes[-1].set_xlabel(f"time from the first sample ({label(views[0].time_unit)})")
    caption = f"The record of {_in_turn(views)}, as it was modelled, with gaps closed and tracks end to end."
    return Plate("record", figure, caption)


def _in_turn(views: list[Panels]) -> str:
    """The variables' full names, which the panels may have had to shorten."""
    names, count = ", ".join(view.name for view in views), views[0].assessment.sizes["variable"]
    return names if len(views) == count else f"the first {len(views)} of {count} variables ({names})"


def _with_paths(
    count: int, columns: int, height: float, views: list[Panels], legend: bool = True
) -> tuple[Figure, list[Axes]]:
    """A row of empty panels, above the data and a simulated path of each variable."""
    figure, all_axes = _rows([(count, columns, height)] * bool(count) + [(2, 2, 1.55)] * len(views), legend)
    for view, left, right in zip(views, all_axes[count::2], all_axes[count + 1 :: 2], strict=True):
        view.paths(left, right)
    return figure, all_axes[:count]


def _grid(count: int, columns: int, height: float, legend: bool = True) -> tuple[Figure, list[Axes]]:
    return _rows([(min(columns, count - k), columns, height) for k in range(0, count, columns)], legend)


def _rows(rows: list[tuple[int, int, float]], legend: bool) -> tuple[Figure, list[Axes]]:
    """Each row has so many panels, of so many columns, and a height.

    The margins are fixed, because solving for a layout would double the time to draw them.
    """
    bottom = sum(height for *_, height in rows)
    size = np.array([PAGE_WIDTH, bottom + 0.25 * legend])
    figure = Figure(figsize=tuple(size))
    for count, columns, height in rows:
        cell, bottom = np.array([PAGE_WIDTH / columns, height]), bottom - height
        before, after = np.array([0.62 if columns > 1 else 0.8, 0.42]), np.array([0.14, 0.24])
        for k in range(count):
            corner = before + np.array([k * cell[0], bottom])
            figure.add_axes((*(corner / size), *((cell - before - after) / size)))
    return figure, figure.axes


def _legend(figure: Figure) -> None:
    entries: dict[str, Artist] = {}
    for axes in figure.axes:
        if not axes.get_legend():
            entries |= {name: handle for handle, name in zip(*axes.get_legend_handles_labels(), strict=True)}
    figure.legend(list(entries.values()), list(entries), loc="upper center", ncols=len(entries))
