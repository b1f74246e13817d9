"""From the rows of fits to the Markdown table."""

import numpy as np
import pandas as pd
from tabulate import tabulate

from scoreboard.trial import STATISTICS

LEGEND = """\
Refused: `fit` raised an error. Withheld: statistics of the other fits that came without an interval.
Crashed: fits with an exception that is no refusal.
Variance to Passage: the share of the given intervals that hold the truth, in %.
Width: the median width over the ideal, for the same four statistics.
Silent: fits with a statistic that is off by over two half-widths, and no FitWarning.
Flawed: the share graded so, in %, of all models and of those whose intervals are all given and all cover."""


def judged(fits, ideals):
    """Tables over (fit, statistic): whether it is `asked`, `given`, `covered` and `silent`, and its `width`.

    A half-width is that on the side of the truth, and in logarithms for a variance or a passage time.
    """
    value, low, high, true, warned = (
        pd.DataFrame({name: fits[name + part] for name in STATISTICS}, dtype=float)
        for part in ("", "_low", "_high", "_true", "_warned")
    )
    given = value.notna() & low.notna() & high.notna()
    covered = given & (low <= true) & (true <= high)
    ideal = pd.DataFrame([ideals.get(name, {}) for name in fits.kind], fits.index, STATISTICS, dtype=float)
    width = (high - low) / ideal
    for table in value, low, high, true:
        table[["variance", "passage"]] = np.log(table[["variance", "passage"]].clip(1e-300, 1e300))
    off = (true - value > 2 * (high - value)) | (value - true > 2 * (value - low))
    silent = given & off & (warned == 0)
    found = {"asked": true.notna(), "given": given, "covered": covered, "silent": silent, "width": width}
    return pd.concat(found, axis=1)


def summary(fits, marks):
    """One line of the table."""
    fitted, flawed = fits.refused == 0, fits.grade == "flawed"
    right = fitted & (marks.covered == marks.asked).all(axis=1)
    coverage = 100 * marks.covered.sum() / marks.given.sum()
    return {
        "Fits": len(fits),
        "Refused": int(fits.refused.sum()),
        "Withheld": int((marks.asked & ~marks.given)[fitted].sum(axis=None)),
        "Crashed": int(fits.crashed.sum()),
        **{name.capitalize(): _number(share, ".0f") for name, share in coverage.items()},
        "Width": " / ".join(_number(marks.width[name].dropna().median(), ".3g") for name in STATISTICS),
        "Silent": int(marks.silent.any(axis=1).sum()),
        "Flawed": " / ".join(_number(100 * flawed[among].mean(), ".0f") for among in (fitted, right)),
        "Description": _descriptions(fits[fitted]),
        "CPU s, fit / all": f"{fits.fit_seconds.mean():.1f} / {fits.seconds.mean():.1f}",
    }


def table(fits, ideals):
    """`ideals` has the ideal widths by kind and statistic, where they are known."""
    marks = judged(fits, ideals)
    groups = [*fits.groupby("kind", sort=False), ("**All**", fits)]
    lines = [{"Kind": name} | summary(own, marks.loc[own.index]) for name, own in groups]
    return tabulate(lines, "keys", "github", disable_numparse=True)


def _descriptions(fits):
    """How many fits chose each."""
    chosen = pd.Series(
        [
            "+".join(
                [fit.memory] * pd.notna(fit.memory)
                + ["error"] * pd.notna(fit.measurement_noise)
                + ["means"] * pd.notna(fit.exposure)
            )
            or "plain"
            for fit in fits.itertuples()
        ]
    )
    return ", ".join(f"{name} {count}" for name, count in chosen.value_counts().items())


def _number(value, style):
    return "–" if np.isnan(value) else format(value, style)
