"""Learning, against scikit-learn and the dense eigenproblem. Each fit runs in a process of its own."""

import sys
import time
from collections.abc import Iterator

import numpy as np
from table import Row, python, require_agreement


def fit(method: str, count: int) -> None:
    """Print the CPU seconds of one fit, and its drift's error."""
    rng = np.random.default_rng(0)
    x = rng.standard_normal((count, 3))
    labels = rng.standard_normal(x.shape) / np.sqrt(0.1)
    for block in np.array_split(np.arange(count), 100):
        labels[block] += true_drift(x[block])
    learn = prepare(method, x, labels)
    began = time.process_time()
    drift = learn()
    seconds, new = time.process_time() - began, rng.uniform(-2, 2, (4000, 3))
    print(seconds, np.sqrt(np.mean((drift(new) - true_drift(new)) ** 2)))


def true_drift(x: np.ndarray) -> np.ndarray:
    return np.sin(np.roll(x, 1, 1)) - 1.5 * x


def prepare(method: str, x: np.ndarray, labels: np.ndarray):
    """Imports are not timed."""
    rng = np.random.default_rng(0)
    if method.startswith("sklearn"):
        from sklearn.kernel_approximation import Nystroem
        from sklearn.linear_model import Ridge
        from sklearn.pipeline import make_pipeline
        from sklearn.preprocessing import FunctionTransformer

        a, c = rng.standard_normal((3, 256)) / 2, rng.uniform(-2.6, 2.6, 256)
        features = {
            "sklearn relu": FunctionTransformer(lambda z: np.maximum(hidden := z @ a + c, 0, out=hidden)),
            "sklearn spectral": Nystroem(gamma=1 / 6, n_components=256, random_state=0),
        }[method]
        return lambda: (
            make_pipeline(features, Ridge(1.0, fit_intercept=False, copy_X=False)).fit(x, labels).predict
        )

    from ergodrift.learn.relu import RandomReLU
    from ergodrift.learn.samples import Samples
    from ergodrift.learn.spectral import Spectral

    learner = (
        RandomReLU(features=256)
        if method == "relu"
        else Spectral(kernel="gaussian", landmarks=256, modes=128)
    )
    return lambda: learner.fit(Samples(tuple("xyz"), x, labels, 0.1), rng).drift


def dense() -> Row:
    """Lanczos iteration finds the few leading eigenvectors far sooner than a full decomposition."""
    from scipy.sparse.linalg import eigsh
    from workloads import regression_problem, timed

    from ergodrift.learn.spectral import Spectral

    samples, modes = regression_problem(8000, 1), 10
    z, new = (samples.states - samples.centre) / samples.scale, np.linspace(-3, 3, 101)[:, None]

    def kernel(a: np.ndarray) -> np.ndarray:
        return 1 + a * z.T + np.exp(-0.5 * (a - z.T) ** 2)

    def formula() -> np.ndarray:
        values, vectors = eigsh(kernel(z), modes)
        return (
            kernel((new - samples.centre) / samples.scale) @ (vectors / values) @ (vectors.T @ samples.labels)
        )

    theirs, expected = timed(formula, 1, time.process_time)
    own, found = timed(
        lambda: Spectral(modes=modes).regress(samples, np.random.default_rng(0)).drift(new),
        9,
        time.process_time,
    )
    require_agreement("the dense formula", 0, abs(found - expected).max(), 1e-4)
    return Row(
        "Spectral regression, N = 8,000", f"{own:.2g} s", f"{theirs:.2g} s (dense, Lanczos)", theirs / own, 50
    )


def rows() -> Iterator[Row]:
    for method in "relu", "spectral":
        own = python(__file__, method, 500_000)
        # A virtual machine takes idle memory back, and is slow to supply gigabytes of it again.
        time.sleep(30)
        theirs, *again = (python(__file__, f"sklearn {method}", 500_000) for _ in range(4))
        (seconds, error), (first, their_error) = (map(float, run.output.split()) for run in (own, theirs))
        require_agreement("scikit-learn's error", their_error, error, 0.5 * their_error)
        best = min(float(run.output.split()[0]) for run in again)
        for name, other, target in (
            (f"Learning from 5e5 samples, 256 features: {method}", best, 4),
            ("… if scikit-learn waits for fresh memory", first, None),
        ):
            yield Row(name, f"{seconds:.2f} s", f"{other:.2f} s (scikit-learn)", other / seconds, target)
        yield Row(
            "… its memory",
            f"{own.megabytes:.0f} MB",
            f"{theirs.megabytes:.0f} MB",
            theirs.megabytes / own.megabytes,
            8,
        )
    large = python(__file__, "relu", 10**7).megabytes
    yield Row(
        "Learning from 1e7 samples, 3 variables",
        f"{large:.0f} MB",
        "1000 MB (the limit)",
        large / 1000,
        1,
        True,
    )
    yield dense()


if __name__ == "__main__":
    fit(sys.argv[1], int(sys.argv[2]))
