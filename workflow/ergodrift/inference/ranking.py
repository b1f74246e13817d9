"""Models of one record, ranked by their BIC."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from ergodrift.errors import InputError
from ergodrift.models.estimates import Score


def ranked(scores: Mapping[str, Score]) -> pd.DataFrame:
    if not scores:
        raise InputError("compare: give at least one model.")
    if len({score.record for score in scores.values()}) != 1:
        raise InputError(
            "compare: give models of the same data. Likelihoods of different records cannot be compared, and "
            "`auto` leaves out spikes and clipped values unless glitches is none."
        )
    columns = ["log_likelihood", "parameters", "aic", "bic"]
    rows = {name: [getattr(score, column) for column in columns] for name, score in scores.items()}
    table = pd.DataFrame.from_dict(rows, "index", columns=columns)
    odds = np.exp((table["bic"].min() - table["bic"]) / 2)
    return table.assign(weight=odds / odds.sum()).sort_values("bic", kind="stable").rename_axis("model")
