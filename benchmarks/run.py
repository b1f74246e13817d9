"""Times ergodrift beside its peers, checks that the answers agree, and writes the tables of docs/speed.md.

Usage: python benchmarks/run.py [SECTION...]    where the sections are those below, and by default all.
"""

import os
import re
import subprocess
import sys
from importlib import import_module
from pathlib import Path

# One core for every library, whatever its own setting for threads.
CORES = os.sched_getaffinity(0)
os.sched_setaffinity(0, {max(CORES)})
os.environ.update(OPENBLAS_NUM_THREADS="1", OMP_NUM_THREADS="1")

PAGE = Path(__file__).parents[1] / "docs/speed.md"
SECTIONS = "long_runs", "threads", "one_path", "learning", "avx2", "commands", "features", "experiments"
# Keeps Numba, NumPy, BLAS and JAX from AVX-512. Each reads its setting when it is imported.
AVX2 = {
    "NUMBA_CPU_NAME": "haswell",
    "NUMBA_CPU_FEATURES": "+avx,+avx2,+fma,+bmi,+bmi2",
    "NPY_DISABLE_CPU_FEATURES": "X86_V4 AVX512_ICL AVX512_SPR",
    "OPENBLAS_CORETYPE": "Haswell",
    "XLA_FLAGS": "--xla_cpu_max_isa=AVX2",
}


def section(name: str) -> list[list[str]]:
    """The header and the rows."""
    if name in ("features", "experiments"):
        return [import_module(name).HEADER, *import_module(name).rows()]
    if name == "threads":
        rows = import_module("long_runs").threads(CORES)
    elif name == "one_path":
        rows = import_module("long_runs").one_path()
    else:
        modules = ["long_runs", "learning"] if name == "avx2" else [name]
        rows = (row for module in modules for row in import_module(module).rows())
    return [["Work", "ergodrift", "Compared with", "Ratio", "Target"], *(row.cells() for row in rows)]


def write(name: str) -> None:
    header, *rows = section(name)
    text = "".join(f"| {' | '.join(cells)} |\n" for cells in [header, ["---"] * len(header), *rows])
    print(text, flush=True)
    before, start, _, end, after = re.split(rf"(?s)(<!-- {name} -->\n)(.*?)(<!-- end -->)", PAGE.read_text())
    PAGE.write_text(before + start + text + end + after)


if __name__ == "__main__":
    for name in sys.argv[1:] or SECTIONS:
        if name == "avx2" and not AVX2.items() <= os.environ.items():
            subprocess.run([sys.executable, __file__, name], env=os.environ | AVX2, check=True)
        else:
            write(name)
