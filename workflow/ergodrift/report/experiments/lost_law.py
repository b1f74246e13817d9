"""The papers' literal estimators beside guarded ones."""

from collections.abc import Iterator

import xarray as xr

from ergodrift.report.experiments.lines import band, finish
from ergodrift.report.style import GUIDE, TRUTH, Plate, panels, plain

CAPTION = (
    "The papers' estimators lose the invariant law; guarded tails keep it. Left: one fit to {count:,} "
    "samples. The two forms agree among the data, but the literal drift vanishes far from them. Middle: the "
    "second moment about the true mean, between reflecting walls (median and 10–90% band of the fits). "
    "Narrow walls hide the fault; with wide ones the literal moment grows without limit, later for a fit "
    "that swings inward before it vanishes. Right: the share of fits that have an invariant law. More data "
    "do not help."
)
TITLES = {"kernel": "Gaussian kernel", "network": "ReLU network"}


def plates(dataset: xr.Dataset) -> Iterator[Plate]:
    figure, axes = panels(6)
    for row, (learner, title) in enumerate(TITLES.items()):
        own, (fields, boxes, shares) = dataset.sel(learner=learner), axes[3 * row : 3 * row + 3]
        fields.axhline(0, color=GUIDE, linewidth=0.5)
        for k, form in enumerate(("guarded", "literal")):
            fields.plot(own.x, own.field.sel(form=form)[0], ("-", "--")[k], color=f"C{k}", label=form)
            band(boxes, own.boxed_moment.sel(form=form), k)
            share = 100 * own.has_law.sel(form=form).mean("replicate")
            shares.semilogx(own.samples, share, marker="os"[k], color=f"C{k}")
        fields.plot(own.x, own.true_field, ":", color=TRUTH, label="truth")
        reach = 0.7 * float(abs(own.true_field).max())
        fields.set_ylim(-reach, reach)
        finish(fields, title, plain(dataset.attrs["variable"]), "drift", legend=False)
        finish(boxes, title, "walls, in standard deviations", "second moment / true one", legend=False)
        finish(shares, title, "samples N", "fits that have a law (%)", legend=False)
    figure.legend(*axes[0].get_legend_handles_labels(), loc="outside lower center", ncols=3)
    yield Plate("lost_law", figure, CAPTION.format(count=int(dataset.samples[len(dataset.samples) // 2])))
