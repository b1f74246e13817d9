"""Fits `auto` to many kinds of record, and prints how often its intervals hold the truth."""

import argparse
import csv
import sys
import time
from concurrent.futures import ProcessPoolExecutor, as_completed
from multiprocessing import get_context
from pathlib import Path

import pandas as pd

sys.path.insert(0, str(Path(__file__).parents[1]))

from scoreboard.drawn import HELD_OUT_SEED, drawn
from scoreboard.ideal import ideal
from scoreboard.kind import digest
from scoreboard.named import KINDS
from scoreboard.scores import LEGEND, table
from scoreboard.store import folder
from scoreboard.trial import COLUMNS, trial


def finished(function, tasks, jobs):
    """The result of each task, as it comes."""
    if jobs == 1:
        yield from (function(*task) for task in tasks)
        return
    pool = ProcessPoolExecutor(jobs, get_context("spawn"))
    try:
        yield from (done.result() for done in as_completed([pool.submit(function, *task) for task in tasks]))
    finally:
        pool.shutdown(cancel_futures=True)


def score(kinds, seeds, out, jobs=1):
    """The rows of these kinds and seeds. Those that the file `out` lacks are computed and added to it."""
    if not out.exists() or not out.stat().st_size:
        out.write_text(",".join(COLUMNS) + "\n")
    wanted = {(name, digest(kind), seed): kind for seed in range(seeds) for name, kind in kinds.items()}
    done = _read(out).index
    tasks = [(key[0], kind, key[2]) for key, kind in wanted.items() if key not in done]
    with out.open("a", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, COLUMNS, lineterminator="\n")
        for count, row in enumerate(finished(trial, tasks, jobs), 1):
            writer.writerow(row)
            file.flush()
            print(f"{count} of {len(tasks)}: {row['kind']}, {row['seconds']:.1f} s", file=sys.stderr)
    return _read(out).loc[list(wanted)].reset_index()


def _read(out):
    if out.read_text(encoding="utf-8").partition("\n")[0].split(",") != COLUMNS:
        sys.exit(f"{out} is no file of this scoreboard. Give another --out.")
    rows = pd.read_csv(out, dtype={"definition": str}, index_col=["kind", "definition", "seed"])
    return rows[~rows.index.duplicated()]


def _named_ideal(name, kind):
    return name, ideal(kind)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=40, help="records of each kind")
    parser.add_argument("--jobs", type=int, default=1, help="processes")
    parser.add_argument("--kinds", nargs="+", default=[""], help="only those with one of these in their name")
    parser.add_argument(
        "--held-out",
        nargs="?",
        type=int,
        const=HELD_OUT_SEED,
        metavar="SEED",
        help="add the kinds that are kept aside, or those drawn from another seed",
    )
    parser.add_argument("--no-ideal", action="store_true", help="leave out the ideal widths")
    parser.add_argument("--out", type=Path, help="a CSV file, whose fits are not made again")
    options = parser.parse_args()
    if min(options.seeds, options.jobs) < 1:
        parser.error("--seeds and --jobs must be at least 1")
    kinds = KINDS | ({} if options.held_out is None else drawn(options.held_out))
    if unknown := [part for part in options.kinds if not any(part in name for name in kinds)]:
        parser.error(f"no kind has {unknown[0]!r} in its name. The named kinds are {', '.join(KINDS)}")
    kinds = {name: kind for name, kind in kinds.items() if any(part in name for part in options.kinds)}
    out = options.out or folder() / f"fits-{time.time_ns()}.csv"
    print(f"The fits go to {out}", file=sys.stderr)
    fits = score(kinds, options.seeds, out, options.jobs)
    ideals = {} if options.no_ideal else dict(finished(_named_ideal, kinds.items(), options.jobs))
    print(table(fits, ideals), LEGEND, sep="\n\n")


if __name__ == "__main__":
    main()
