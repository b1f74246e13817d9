"""Prints the values of a trace as lines of a kernel."""

from collections.abc import Sequence

import numpy as np

from ergodrift.engine.layouts import SPREAD, Layout
from ergodrift.engine.tracing import Node, Trace, is_slow


class Writer:
    """Prints the nodes that some outputs need, and packs each loop's constants feature by feature."""

    def __init__(self, trace: Trace, layout: Layout) -> None:
        self.made, self.layout = set(trace.nodes.values()), layout
        self.tables, self.live = list(trace.tables), 0

    def lines(self, outputs: Sequence[Node]) -> list[str]:
        lines = []
        for node in self._needed(outputs):
            if node.template == "loop":
                lines += self._loop(node)
            elif not node.features:
                lines.append(_assign(node))
        return lines

    def _needed(self, outputs: Sequence[Node], within_loop: bool = False) -> list[Node]:
        """Depth first, so that each value is made just before its use, and few are held at once."""
        ordered: dict[Node, None] = {}
        pending = list(reversed(outputs))
        while pending:
            inputs = (a for a in reversed(pending[-1].inputs) if a.features or not within_loop)
            if missing := [a for a in inputs if a not in ordered]:
                pending += missing
            else:
                ordered[pending.pop()] = None
        return [node for node in ordered if node in self.made]

    def _loop(self, loop: Node) -> list[str]:
        """On a CPU, a sum over features has `SPREAD` parts, which a lone path adds up side by side."""
        (feature, *weights), nodes = loop.inputs, self._needed(loop.inputs, within_loop=True)
        constants = [node for node in nodes if node.table is not None]
        stacked = [value for node in nodes if node.template == "stack" for value in node.inputs]
        in_parts = self.layout is not Layout.THREADS and not stacked
        side_by_side = in_parts and self.layout is Layout.ALONE
        # The state, the totals and a feature. Spilling them costs little beside a slow function.
        if not any(map(is_slow, nodes)):
            self.live = max(self.live, 2 * len(weights) + 1)

        table = np.column_stack([node.table for node in constants])  # type: ignore[misc]
        if side_by_side:  # Copies of the last feature, without weight, fill the last part.
            spare = np.where([node in weights for node in constants], 0, table[-1])
            table = np.vstack([table, np.tile(spare, (-len(table) % SPREAD, 1))])
            table = table.reshape(SPREAD, -1, len(constants)).transpose(1, 2, 0)
        index, width = len(self.tables), table[0].size
        self.tables.append(table.ravel())

        totals = [f"{loop.name}_{k}" for k in range(len(weights))]
        sums = [f"{total}_part" for total in totals] if in_parts else totals
        body = []
        for node in nodes:
            if node.template == "stack":
                body.append(f"{node.name} = load(scratch, feature, column)")
            elif node.table is None:
                body.append(_assign(node))
            elif side_by_side:
                body.append(f"{node.name} = items(numbers, row + {SPREAD * constants.index(node)}, across)")
            else:
                body.append(f"{node.name} = item(numbers, row + {constants.index(node)})")
        body += [f"{s} = fma({feature.name}, {w.name}, {s})" for s, w in zip(sums, weights, strict=True)]
        body.append(f"feature, row = feature + 1, row + {width}")

        def summed(start: str, end: str) -> list[str]:
            # On a GPU, Numba's `range` spends as many instructions on its counters as this loop on its work.
            return [f"{' = '.join(sums)} = {start}", f"while row < {end}:", *_indented(body)]

        lines = [f"store(scratch, {k}, column, {value.name})" for k, value in enumerate(stacked)]
        lines.append(f"feature, row, last = 0, item(loops, {index}), item(loops, {index + 1})")
        if not in_parts:
            return lines + summed("zero", "last")
        pairs = list(zip(totals, sums, strict=True))
        if side_by_side:
            return (
                lines
                + summed("spread(0.0, across)", "last")
                + [f"{t} = zero + add_up({s})" for t, s in pairs]
            )
        part = [
            "end = min(row + share, last)",
            *summed("zero", "end"),
            *(f"{t} = {t} + {s}" for t, s in pairs),
        ]
        return [
            *lines,
            f"share = (last - row + {(SPREAD - 1) * width}) // {SPREAD * width} * {width}",
            f"{' = '.join(totals)} = zero",
            "while row < last:",
            *_indented(part),
        ]


def _assign(node: Node) -> str:
    return f"{node.name} = {node.template.format(*(a.name for a in node.inputs))}"


def _indented(lines: list[str]) -> list[str]:
    return [f"    {line}" for line in lines]
