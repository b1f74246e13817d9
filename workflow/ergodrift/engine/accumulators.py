"""Running sums over recorded states, so that a long run never stores its trajectory."""

from ergodrift.engine.elementary import minimum
from ergodrift.engine.primitives import Value, fma, item, load, spread, store, tally, where

POWERS = 4


def slot(channel: int, record: int, length: int) -> int:
    """The row of a record in the ring, which keeps the last `length` (a power of two) of each channel."""
    # The spare row stops all channels from competing for the same cache lines.
    return channel * (length + 1) + (record & (length - 1))


def add_to(sums: Value, row: int, column: Value, value: Value) -> None:
    store(sums, row, column, load(sums, row, column) + value)


def accumulate(
    sums: Value,
    ring: Value,
    column: Value,
    length: int,
    first: int,
    stop: int,
    every: int,
    channels: int,
    products: Value,
    bins: int,
    scales: Value,
) -> None:
    """Add the records `range(first, stop, every)` to `sums`.

    Its rows are the powers 1 to 4 of each channel; the products a(t)·b(t − lag) for each triple
    (a, b, lag) in `products`; and a histogram for each channel, whose first and last bins catch the rest.
    `scales` holds each channel's (1/bin width, offset).
    """
    # The inner loops are `while`, because Numba's `range` divides on entry, which is slow on a GPU.
    zero = spread(0.0, column)
    for channel in range(channels):
        s1, s2, s3, s4, record = zero, zero, zero, zero, first
        while record < stop:
            x = load(ring, slot(channel, record, length), column)
            square = x * x
            s1, s2, s3, s4 = s1 + x, s2 + square, fma(square, x, s3), fma(square, square, s4)
            record += every
        add_to(sums, POWERS * channel, column, s1)
        add_to(sums, POWERS * channel + 1, column, s2)
        add_to(sums, POWERS * channel + 2, column, s3)
        add_to(sums, POWERS * channel + 3, column, s4)
    row = POWERS * channels
    for k in range(0, len(products), 3):
        a, b, lag = item(products, k), item(products, k + 1), item(products, k + 2)
        total, record = zero, first
        while record < stop:
            earlier = load(ring, slot(b, record - lag, length), column)
            total = fma(load(ring, slot(a, record, length), column), earlier, total)
            record += every
        add_to(sums, row, column, total)
        row += 1
    for channel in range(channels if bins else 0):
        slope, offset, record = item(scales, 2 * channel), item(scales, 2 * channel + 1), first
        while record < stop:
            place = fma(load(ring, slot(channel, record, length), column), slope, offset)
            # In this order a NaN lands in the first bin, and never outside the array.
            tally(sums, minimum(where(zero < place, place, 0.0), bins - 1.0) + row, column)
            record += every
        row += bins
