"""Turn a file, an array or a table into a `Series`."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ergodrift.models.catalogue import default_names
from ergodrift.series.options import ReadOptions
from ergodrift.series.series import Series


def read(source: Any, options: ReadOptions | None = None) -> Series:
    """Read one evenly sampled, complete track from each source."""
    options = options or ReadOptions()
    segments, step, unit = [], 1.0, "sample"
    for item in source if isinstance(source, list | tuple) else [source]:
        if isinstance(item, np.ndarray):
            values = item.reshape(len(item), -1)
            frame = pd.DataFrame(values, columns=default_names(values.shape[1]))
        elif Path(item).suffix == ".nc":
            import xarray as xr

            with xr.open_dataset(item, decode_times=False) as data:
                frame = data.reset_coords(drop=True).to_dataframe().reset_index()
        else:
            frame = pd.read_csv(item)
        for name in {"t", "time"} & set(frame.columns):
            step, unit = float(frame.pop(name).diff().median()), "time unit"
        frame = frame[list(options.columns)] if options.columns else frame
        segments.append(frame.to_numpy(float))
    step, unit = (options.dt, "time unit") if options.dt else (step, unit)
    return Series(tuple(frame.columns), segments, step, unit, [step * np.arange(len(s)) for s in segments])
