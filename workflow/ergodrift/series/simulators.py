"""The comment lines in which PLUMED and GROMACS describe their columns."""

import math
import re

from ergodrift.series.table import Table

PLUMED_FIELDS = re.compile(r"^#!\s+FIELDS\s+(.*\S)", re.M)

_BOUND = r"([-+]?)(\d+(?:\.\d*)?)?\*?(pi)?"


def declared_names(top: str, size: int) -> list[str] | None:
    """The names in a COLVAR's FIELDS line, or in an xvg file's axis labels and legends."""
    if fields := PLUMED_FIELDS.search(top):
        return fields[1].split()
    if not re.search(r"^@", top, re.M):
        return None
    axes = dict(re.findall(r'^@\s*([xy])axis\s+label\s+"(.*)"', top, re.M))
    legends = dict(re.findall(r'^@\s*s(\d+)\s+legend\s+"(.*)"', top, re.M))
    only = axes.get("y", "") if size == 2 and not axes.get("y", "").startswith("(") else ""
    return [axes.get("x", ""), *(legends.get(str(i), only) for i in range(size - 1))]


def describe(table: Table, top: str) -> None:
    """Add the periods and units that the comments state or imply."""
    if PLUMED_FIELDS.search(top) and table.names[0] == "time":
        table.units[0], table.assumed_time_unit = "ps", True  # PLUMED's default
    bounds = {
        (end, name): float(sign + (factor or "1")) * (math.pi if pi else 1)
        for end, name, sign, factor, pi in re.findall(
            rf"^#!\s+SET\s+(min|max)_(\S+)\s+{_BOUND}\s*$", top, re.M
        )
    }
    for name in table.names:
        if ("min", name) in bounds and ("max", name) in bounds:
            table.periods[name] = (bounds["min", name], bounds["max", name])
    # Several units on one axis cannot be matched to their columns.
    if unit := re.search(r'^@\s*yaxis\s+label\s+"[^(]*\(([^()]+)\)"', top, re.M):
        table.units |= dict.fromkeys(range(1, len(table.names)), unit[1])
