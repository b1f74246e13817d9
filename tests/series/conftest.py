import numpy as np
import pytest
from scipy.signal import lfilter

from ergodrift.errors import InputError
from ergodrift.series.options import ReadOptions
from ergodrift.series.read import read


@pytest.fixture(scope="session")
def ou():
    """OU(1, 1) from its exact transition."""

    def draw(n, step=0.1, seed=0):
        decay = np.exp(-step)
        noise = np.random.default_rng(seed).normal(size=n) * np.sqrt((1 - decay**2) / 2)
        return lfilter([1], [1, -decay], noise)

    return draw


@pytest.fixture
def load(tmp_path):
    """`read` with keyword options. A string is the text of a file."""

    def run(source, name="data.csv", **options):
        if isinstance(source, str):
            (tmp_path / name).write_bytes(source.encode())
            source = tmp_path / name
        return read(source, ReadOptions(**options))

    return run


@pytest.fixture
def refusal(load):
    def run(source, **options):
        with pytest.raises(InputError) as error:
            load(source, **options)
        return str(error.value)

    return run
