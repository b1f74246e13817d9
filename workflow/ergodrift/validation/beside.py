"""The data with their replicas, and the excerpt of both that a figure shows side by side."""

from typing import NamedTuple

import numpy as np
import xarray as xr

from ergodrift.validation.tracks import Tracks

# More samples than this run together in a panel of half a page.
_SHOWN = 800


class Beside(NamedTuple):
    # The part of the data that the first replica imitates.
    data: Tracks
    replicas: Tracks
    # The time between rows.
    interval: float

    def excerpt(self) -> xr.Dataset:
        """The first samples of the data and of the first replica, with gaps closed."""
        rows = self.replicas.rows[:_SHOWN]
        durations = np.ones(len(rows)) if self.data.durations is None else self.data.durations[rows]
        return xr.Dataset(
            {
                "path_data": (("variable", "path_point"), self.data.values[:, 0, rows]),
                "path_model": (("variable", "path_point"), self.replicas.values[:, 0, rows]),
                "path_time": ("path_point", self.interval * (durations.cumsum() - durations[0])),
                "path_track": ("path_point", np.searchsorted(self.replicas.firsts, rows, "right")),
            }
        )
