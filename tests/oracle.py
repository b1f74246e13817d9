"""Euler-Maruyama in plain NumPy, written apart from the engine, to check it."""

import numpy as np


def philox(counter, key):
    c, k = [np.asarray(word, dtype=np.uint64) for word in counter], list(key)
    for _ in range(10):
        high0, low0 = np.divmod(c[0] * np.uint64(0xD2511F53), np.uint64(2**32))
        high1, low1 = np.divmod(c[2] * np.uint64(0xCD9E8D57), np.uint64(2**32))
        c = [high1 ^ c[1] ^ np.uint64(k[0]), low1, high0 ^ c[3] ^ np.uint64(k[1]), low0]
        k = [(k[0] + 0x9E3779B9) % 2**32, (k[1] + 0xBB67AE85) % 2**32]
    return c


def normals(seed, paths, step, sources):
    """The `(path, source)` draws of one step."""
    key = int(np.random.SeedSequence(seed).generate_state(1, np.uint64)[0])
    steps_per_call, draws = {1: 4, 2: 2}.get(sources, 1), []
    call, phase = divmod(step, steps_per_call)
    for group in range(-(-sources // 4)):
        counter = np.broadcast_arrays(call % 2**32, call >> 32, paths, group)
        words = [word.astype(np.int64) for word in philox(counter, (key % 2**32, key >> 32))]
        for high, low in words[:2], words[2:]:
            radius = np.sqrt(-2 * np.log((high * 256 + low // 2**24 + 0.5) / 2**40))
            angle = np.pi / 2 * (low % 4 + (low % 2**24 // 4 + 0.5) / 2**22 - 0.5)
            draws += [radius * np.cos(angle), radius * np.sin(angle)]
    return np.array(draws[phase * sources : (phase + 1) * sources]).T


def paths(model, step, count, steps, seed, sources=None):
    """`(path, time, variable)`, without the start."""
    x, states = np.tile(model.start, (count, 1)), []
    for n in range(steps):
        draws = normals(seed, np.arange(count), n, sources or model.noise.sources)[:, : model.noise.sources]
        x = x + step * model.drift(x) + np.sqrt(step) * np.einsum("pij,pj->pi", model.noise.sigma(x), draws)
        states.append(x)
    return np.stack(states, axis=1)
