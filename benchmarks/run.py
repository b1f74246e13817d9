"""Times ergodrift beside its peers, checks that the answers agree, and writes the tables of docs/speed.md.

Usage: python benchmarks/run.py [SECTION...]    where the sections are those below, and by default all.
"""

import os
import re
import sys
from pathlib import Path

# One core for every library, whatever its own setting for threads.
CORES = os.sched_getaffinity(0)
os.sched_setaffinity(0, {max(CORES)})
os.environ.update(OPENBLAS_NUM_THREADS="1", OMP_NUM_THREADS="1")

PAGE = Path(__file__).parents[1] / "docs/speed.md"
RATIOS = ["Work", "ergodrift", "Compared with", "Ratio", "Target"]


def section(name: str) -> tuple[list[str], list[list[str]]]:
    import commands
    import features
    import learning
    import long_runs

    if name == "features":
        return features.HEADER, list(features.rows())
    modules = {"long_runs": long_runs, "learning": learning, "commands": commands}
    rows = long_runs.threads(CORES) if name == "threads" else modules[name].rows()
    return RATIOS, [row.cells() for row in rows]


if __name__ == "__main__":
    for name in sys.argv[1:] or ["long_runs", "threads", "learning", "commands", "features"]:
        header, rows = section(name)
        text = "".join(f"| {' | '.join(cells)} |\n" for cells in [header, ["---"] * len(header), *rows])
        print(text, flush=True)
        before, start, _, end, after = re.split(
            rf"(?s)(<!-- {name} -->\n)(.*?)(<!-- end -->)", PAGE.read_text()
        )
        PAGE.write_text(before + start + text + end + after)
