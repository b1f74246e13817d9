"""What a learned field does where there were no data."""

import numpy as np

from ergodrift.models.parts import Array, Field, axes

# The outward drift fades over this many standard deviations, which keeps the field Lipschitz.
FADE = 0.02


class Region(Field):
    """A convex set around the data: a box cut by an ellipsoid. Calling it moves states into the set."""

    lower: Array = axes("input")
    upper: Array = axes("input")
    centre: Array = axes("input")
    whitening: Array = axes("input", "whitened")
    radius: float

    def __call__(self, x: Array) -> Array:
        boxed = np.clip(x, self.lower, self.upper)
        if len(self.centre) == 1:
            return boxed
        white = (boxed - self.centre) @ self.whitening
        distance = np.sqrt((white * white).sum(axis=1, keepdims=True))
        return boxed - (boxed - self.centre) * (1 - self.radius / np.maximum(distance, self.radius))


class Guarded(Field):
    """b(p(x)) − rate·(x − p(x)), with p(x) the state moved into `region`.

    This is globally Lipschitz and dissipative for any b that is Lipschitz on the region. The outward
    part of b(p(x)) is removed as well, because it would dig a well outside the data.
    """

    inner: Field
    region: Region
    rate: float

    def __call__(self, x: Array) -> Array:
        inside = self.region(x)
        drift, excess = self.inner(inside), x - inside
        normal = excess @ (self.region.whitening @ self.region.whitening.T)
        outward = np.maximum((normal * drift).sum(axis=1, keepdims=True), 0.0)
        squared = (normal * excess).sum(axis=1, keepdims=True)
        return drift - excess * (self.rate + outward / np.maximum(squared, FADE**2))
