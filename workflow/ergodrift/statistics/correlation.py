"""When an autocorrelation has faded. Every correlation time, of a model or of data, is read off here."""

import numpy as np

from ergodrift.models.parts import Array


def fading_lags(lags: Array, correlations: Array, level: Array | float, for_good: bool = False) -> Array:
    """The lag at which each column of `correlations` first falls to `level`, or the last lag if none does.

    With `for_good` it is the lag after which its size stays below, as suits an oscillation's envelope.
    """
    values = np.abs(correlations) if for_good else correlations
    above = values > level if for_good else np.logical_and.accumulate(values > level)
    last, columns = (above * np.arange(len(lags))[:, None]).max(axis=0), np.arange(values.shape[1])
    following = np.minimum(last + 1, len(lags) - 1)
    before, after = values[last, columns], values[following, columns]
    share = np.nan_to_num((before - level) / np.maximum(before - after, 1e-12), nan=1)
    return lags[last] + np.clip(share, 0, 1) * (lags[following] - lags[last])
