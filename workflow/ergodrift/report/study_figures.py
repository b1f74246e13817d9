"""The figures of one known system: errors against ε and against N, and learned over true."""

from collections.abc import Iterator, Mapping

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import LogLocator, NullFormatter

from ergodrift.models.parts import Array
from ergodrift.report.comparison import Comparison, comparisons
from ergodrift.report.style import GUIDE, MARKERS, TRUTH, Plate, panels, plain

# Figures show this many variables. The tables have them all.
SHOWN = 3
Results = Mapping[str, xr.Dataset]


def plates(system: str, results: Results) -> Iterator[Plate]:
    first = next(iter(results.values()))
    variables = first["variable"].values.tolist()
    # Observables come last, and the user asked for them by name.
    variables = list(
        dict.fromkeys(variables[: min(SHOWN, len(first["section"]))] + _observables(first)[:SHOWN])
    )
    # The lag at which the correlation is most informative: neither still 1 nor already 0.
    lag = float(
        first["lag"][abs(abs(first["reference_autocorrelation"]).mean("variable") - 0.5).argmin("lag")]
    )
    shown = {
        learner: sorted(
            (one for one in comparisons(result) if one.variable in variables and one.lag in (None, lag)),
            key=lambda one: variables.index(one.variable),
        )
        for learner, result in results.items()
    }
    yield Plate(
        f"{system}_error_vs_epsilon",
        _against_epsilon(results, shown),
        f"{system}: errors of one-point (mean, variance) and two-point (autocorrelation) statistics against "
        f"the diffusion error ε. Each large marker is the root mean square over {first.sizes['replicate']} "
        "replicates at one sample size, and the faint dots are single replicates. Lines are fits through "
        "the large markers, with the slope and its 95% interval in the legend. The theory predicts the "
        "dashed slope of 1. Hollow markers are not resolved from Monte Carlo noise, and are left out of "
        "the fit.",
    )
    yield Plate(
        f"{system}_error_vs_samples",
        _against_samples(results, shown),
        f"{system}: root-mean-square errors against the number of samples N. The dashed guide falls like "
        "1/√N. A curve that levels off has reached the bias of its learner. Hollow markers are not "
        "resolved.",
    )
    yield Plate(
        f"{system}_learned_vs_true",
        _learned_over_true(results),
        f"{system}: drift (along lines through the mean), marginal density and autocorrelation function, at "
        f"the smallest sample size N = {int(first['samples'][0]):,}, where differences are easiest to see. "
        "Each coloured line is the first replicate, and its band holds the central 80% of replicates.",
    )


def _observables(result: xr.Dataset) -> list[str]:
    return result["variable"].values.tolist()[int(result.attrs["dimension"]) :]


def _against_epsilon(results: Results, shown: Mapping[str, list[Comparison]]) -> Figure:
    figure, all_axes = panels(len(next(iter(shown.values()))))
    for axes, row in zip(all_axes, zip(*shown.values(), strict=True), strict=True):
        handles = []
        for k, (learner, one) in enumerate(zip(shown, row, strict=True)):
            trend, single = (
                one.scaling,
                (results[learner]["epsilon"].values, abs(one.learned - one.reference)),
            )
            axes.plot(
                *(v.ravel() for v in single), ".", color=f"C{k}", ms=2, mew=0, alpha=0.3, rasterized=True
            )
            _markers(axes, k, trend.epsilon, trend.error, trend.resolved)
            label = plain(learner)
            if trend.slope:
                x, y = trend.epsilon[trend.resolved], trend.error[trend.resolved]
                axes.plot(x, _power_law(x, x, y, trend.slope[0]), color=f"C{k}")
                label += ": {:.2f} [{:.2f}, {:.2f}]".format(*trend.slope).replace("-", "−")
            elif trend.missing:
                label += f": no slope ({trend.missing.label})"
            handles.append(_handle(k, label))
        x, y = (np.concatenate([getattr(one.scaling, name) for one in row]) for name in ("epsilon", "error"))
        _frame(axes, x, y, 1.0, (2.0, 2.0), (4.0, 3.0 * 1.8 ** (len(row) + 1)))
        handles.append(Line2D([], [], color=GUIDE, ls="--", label="slope 1"))
        axes.legend(handles=handles, loc="upper left", borderaxespad=0.2, labelspacing=0.2)
        axes.set(xlabel="diffusion error ε", ylabel="absolute error", title=_title(row[0]))
    return figure


def _against_samples(results: Results, shown: Mapping[str, list[Comparison]]) -> Figure:
    samples, rows = next(iter(results.values()))["samples"].values, list(zip(*shown.values(), strict=True))
    always = np.ones(len(samples), dtype=bool)
    curves = [(_title(row[0]), [(one.scaling.error, one.scaling.resolved) for one in row]) for row in rows]
    for name, title in ("epsilon", "diffusion, ε"), ("drift_error", "drift, in L²(π)"):
        curves.append(
            (title, [(np.sqrt((r[name].values ** 2).mean(axis=1)), always) for r in results.values()])
        )
    figure, all_axes = panels(len(curves), height=1.9)
    for axes, (title, lines) in zip(all_axes, curves, strict=True):
        for k, (error, resolved) in enumerate(lines):
            axes.plot(samples, error, color=f"C{k}")
            _markers(axes, k, samples, error, resolved)
        _frame(
            axes,
            np.tile(samples, len(lines)),
            np.concatenate([y for y, _ in lines]),
            -0.5,
            (1.3, 1.3),
            (1.8, 2.5),
        )
        axes.set(xlabel="samples N", ylabel="RMS error", title=title)
    handles = [_handle(k, plain(learner)) for k, learner in enumerate(results)]
    _legend(figure, [*handles, Line2D([], [], color=GUIDE, ls="--", label="slope −½")])
    return figure


def _learned_over_true(results: Results) -> Figure:
    first = next(iter(results.values()))
    figure, all_axes = panels(3 * len(first["section"]), height=1.9)
    for n, name in enumerate(map(plain, first["section"].values.tolist())):
        component = plain(first["component"].values[n])
        columns = [
            ("drift", {"section": n}, "place", name, f"drift of {component}"),
            ("density", {"variable": n}, "position", name, "density"),
            ("autocorrelation_curve", {"variable": n}, "delay", "lag", f"autocorrelation of {name}"),
        ]
        for axes, (quantity, at, abscissa, xlabel, ylabel) in zip(all_axes[3 * n :], columns, strict=False):
            x = first.isel(at)[abscissa].values
            for k, result in enumerate(results.values()):
                curves = result[quantity].isel(at | {"samples": 0}).values
                axes.fill_between(
                    x, *np.quantile(curves, [0.1, 0.9], axis=0), color=f"C{k}", alpha=0.18, lw=0
                )
                axes.plot(x, curves[0], color=f"C{k}", ls=_dashes(k))
            axes.plot(x, first[f"reference_{quantity}"].isel(at).values, color=TRUTH, lw=0.8)
            axes.set(xlabel=xlabel, ylabel=ylabel)
    handles = [
        Line2D([], [], color=f"C{k}", ls=_dashes(k), label=plain(name)) for k, name in enumerate(results)
    ]
    _legend(figure, [Line2D([], [], color=TRUTH, lw=0.8, label="true"), *handles])
    return figure


def _title(one: Comparison) -> str:
    if one.lag is not None:
        return f"autocorr. of {plain(one.variable)}, lag {one.lag:g}"
    return f"{one.statistic} of {plain(one.variable)}"


def _dashes(k: int) -> tuple[int, tuple[int, ...]]:
    return 0, (4 - k % 2 * 2, 1, *(1, 1) * (k // 2 % 3))


def _markers(axes: Axes, k: int, x: Array, y: Array, resolved: Array) -> None:
    size = max(3, 6 - 2.5 * k)  # Learners often agree, and then the first shows behind the second.
    for chosen, face in (resolved, f"C{k}"), (~resolved, "white"):
        axes.plot(x[chosen], y[chosen], MARKERS[k % len(MARKERS)], color=f"C{k}", mfc=face, ms=size, zorder=3)


def _handle(k: int, label: str) -> Line2D:
    return Line2D([], [], color=f"C{k}", marker=MARKERS[k % len(MARKERS)], label=label)


def _legend(figure: Figure, handles: list[Line2D]) -> None:
    figure.legend(handles=handles, loc="outside upper center", ncols=min(len(handles), 6))


def _power_law(at: Array, x: Array, y: Array, slope: float) -> Array:
    return np.exp(np.log(y).mean() + slope * (np.log(at) - np.log(x).mean()))


def _frame(
    axes: Axes, x: Array, y: Array, slope: float, wider: tuple[float, float], taller: tuple[float, float]
) -> None:
    """Log axes with margins around the points, and a guide of the given slope just below them."""
    x, y = (v[kept] if (kept := (x > 0) & (y > 0)).any() else np.ones(1) for v in (x, y))
    ends = np.array([x.min() / wider[0], x.max() * wider[1]])
    axes.set(xlim=ends, ylim=(y.min() / taller[0], y.max() * taller[1]), xscale="log", yscale="log")
    axes.plot(ends, _power_law(ends, x, y, slope) / 1.7, color=GUIDE, ls="--", lw=0.9)
    for axis in axes.xaxis, axes.yaxis:
        low, high = axis.get_view_interval()
        axis.set_minor_formatter(NullFormatter())
        if np.floor(np.log10(high)) - np.ceil(np.log10(low)) < 1:  # Fewer than two decades to label.
            axis.set_major_locator(LogLocator(subs=(1, 3) if high > 10 * low else (1, 2, 5)))
            axis.set_major_formatter("{x:g}")
