"""Usage: run_job.py PACKAGE PLAN OUTPUT THREADS LOG

Runs one job on the copy of ergodrift that made the plan, whichever copy is installed, if any.
"""

import gc
import sys
from importlib import import_module, util
from pathlib import Path

# Most objects belong to the libraries and live to the end. Searching them for cycles, during the imports
# and again at exit, would take up to a fifth of a short job.
gc.set_threshold(100_000)
spec = util.spec_from_file_location("ergodrift", Path(sys.argv[1], "__init__.py"))
assert spec and spec.loader
spec.loader.exec_module(sys.modules.setdefault("ergodrift", util.module_from_spec(spec)))
status = import_module("ergodrift.pipeline.execute").main(*sys.argv[2:])
gc.freeze()
sys.exit(status)
