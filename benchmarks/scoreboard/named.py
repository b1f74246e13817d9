"""The kinds of record that are open to development."""

from scoreboard import systems
from scoreboard.kind import Kind
from scoreboard.observer import Observer

OU, WELL = systems.linear(), systems.double_well()


def _kind(system, step, rows, **imperfections):
    return Kind(system, Observer(step, rows, **imperfections))


KINDS = {
    "ou-coarse": _kind(OU, 0.5, 2000),
    "ou-error-gaps": _kind(OU, 0.1, 5000, error=0.3, gaps=0.2),
    "ou-independent": _kind(systems.linear(s=2**0.5), 10, 5000),
    "ou-slow-error": _kind(systems.linear(0.058, 0.29**0.5), 1, 1650, error=0.66),
    "ou-means-coarse": _kind(OU, 1, 5000, averaged=True),
    "ou-means-fine": _kind(OU, 0.1, 20_000, averaged=True),
    "ou-clipped": _kind(OU, 0.1, 20_000, ceiling=1.2),
    "ou-upsampled": _kind(OU, 0.1, 20_000, upsampled=4),
    "ou-released-tracks": _kind(OU, 0.1, 10_000, tracks=500, released=True),
    "well-fine": _kind(WELL, 0.05, 20_000),
    "well-coarse-error": _kind(WELL, 0.25, 10_000, error=0.3),
    "well-poisson-error": _kind(WELL, 0.15, 20_000, poisson=True, error=0.2),
    "well-ar1-error": _kind(WELL, 0.05, 30_000, error=0.15, error_memory=0.6),
    "well-filled": _kind(WELL, 0.05, 30_000, filled=0.2),
    "well-cycle": _kind(WELL, 0.1, 20_000, cycle=(0.27, 12)),
    "well-slow-forcing": _kind(systems.forced_well(), 0.1, 50_000),
    "tilted-tracks-error": _kind(systems.double_well(tilt=0.1), 0.1, 20_000, tracks=400, error=0.1),
    "rippled-means-gaps": _kind(systems.rippled(), 0.1, 20_000, averaged=True, gaps=0.1),
    "heavy-fine": _kind(systems.heavy_tailed(), 0.05, 50_000),
    "heavy-poisson-rounded": _kind(systems.heavy_tailed(0.3), 0.2, 10_000, poisson=True, resolution=0.25),
    "logistic-fine": _kind(systems.logistic(), 0.04, 50_000),
    "gompertz-fine": _kind(systems.gompertz(), 0.05, 20_000),
    "root-means-error": _kind(systems.square_root(), 0.25, 10_000, averaged=True, error=0.2),
    "wall-error": _kind(systems.wall(), 0.05, 20_000, error=0.1),
    "coloured": _kind(systems.coloured(), 0.1, 20_000),
    "inertial-error": _kind(systems.inertial_well(), 0.2, 20_000, error=0.05),
    "oscillator-coarse-rounded-gaps": _kind(systems.oscillator(), 0.8, 5000, resolution=0.2, gaps=0.1),
    "hopf-x-alone": _kind(systems.hopf(hidden=1), 0.1, 10_000),
    "rotating-coarse-error": _kind(systems.rotating_well(), 0.25, 5000, error=0.1),
    "chain-poisson-gaps": _kind(systems.linear_chain(), 0.1, 10_000, poisson=True, gaps=0.1),
    "lorenz-x-z": _kind(systems.lorenz(), 0.02, 10_000),
    "ring-of-twelve": _kind(systems.cubic_ring(), 0.05, 10_000),
}
