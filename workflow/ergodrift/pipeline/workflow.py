"""What the Snakefile asks of a plan. The rules themselves hold no logic."""

import json
import math
import os
import sys
from collections import defaultdict
from pathlib import Path
from typing import Any, NoReturn
from uuid import uuid4

from ergodrift.bundled import PACKAGE, ROOT
from ergodrift.errors import InputError
from ergodrift.files.atomic import remove, replacing
from ergodrift.pipeline import cache, costs, publish
from ergodrift.pipeline.config_file import load_study
from ergodrift.pipeline.job import FAILURES, Job, failures
from ergodrift.pipeline.keys import code_digest, digest
from ergodrift.pipeline.plan import Plan


class Workflow:
    """`ergodrift run` names the config and the output folder in the environment."""

    def __init__(self, snakemake: Any) -> None:
        self._snakemake, self.folder = snakemake, Path(os.environ.get("ERGODRIFT_OUT", "results"))
        default = os.environ.get("ERGODRIFT_CONFIG") or ROOT / "config/config.yaml"
        configs = [Path(path) for path in snakemake.overwrite_configfiles or [default]]
        self.prefix = "" if self.folder == Path() else f"{self.folder}/"
        self.results = [str(self.folder / name) for name in publish.ALWAYS]
        try:
            self.plan = Plan(load_study(*configs, overrides=snakemake.config_settings.config), configs[-1])
            if snakemake.is_main_process:
                publish.require_room(self.folder)
                self.plan.check_data(self.folder)
        except InputError as error:
            _stop(2, str(error))
        self.key = self.plan.key
        self._current = publish.is_current(self.folder, self.key)
        # A file that does not exist yet makes Snakemake publish again.
        self.stamp = [] if self._current else [str(self.folder / f"logs/.publish-{uuid4().hex}")]
        self._saved = f"logs/plan-{digest(self.key, list(self.plan.jobs), str(self.plan.config))}.json"
        self._by_rule: dict[str, dict[str, Job]] = defaultdict(dict)
        for job in self.plan.jobs.values():
            self._by_rule[job.rule][job.path.name.removesuffix(".nc")] = job
            if (
                (shared := self.plan.shared_cache)
                and snakemake.is_main_process
                and not self._exists(job.output)
            ):
                cache.adopt(job.path, self.folder, shared)

    @property
    def forced(self) -> bool:
        """Snakemake knows this only once the rules have been read."""
        settings = self._snakemake.dag_settings
        return bool(settings and (settings.forceall or settings.forcerun))

    def _exists(self, output: str) -> bool:
        return os.path.exists(self.prefix + output)  # noqa: PTH110  (called for every edge of the DAG)

    @property
    def command(self) -> list[str]:
        """Jobs run this very copy of the package, on a conda environment's Python if there is one."""
        conda = any(
            method.name == "CONDA" for method in self._snakemake.deployment_settings.deployment_method
        )
        script = ROOT / "workflow/scripts/run_job.py"
        return [
            "python" if conda else sys.executable,
            str(script),
            str(PACKAGE),
            str(self.folder / self._saved),
        ]

    @property
    def published(self) -> list[str]:
        return [self.prefix + job.output for job, _ in self.plan.published]

    def names(self, rule: str) -> str:
        """A pattern for a rule's artifacts. Rules that share a folder are told apart by their keys."""
        keys = {job.key for job in self._by_rule[rule].values()}
        return f"(?:{'|'.join(sorted(keys)) or 'none'})[-.n0-9]*"

    def inputs(self, rule: str, name: str) -> list[str]:
        """An artifact that exists needs no missing input made, as after pruning or for a larger sample."""
        job = self._by_rule[rule][name]
        complete = not self.forced and self._exists(job.output)
        return [self.prefix + path for path in job.upstream if not complete or self._exists(path)]

    def job(self, rule: str, name: str) -> Job:
        return self._by_rule[rule][name]

    def resources(self, rule: str, name: str, attempt: int) -> dict[str, int]:
        """Memory and minutes, which double with each retry."""
        job, growth = self.job(rule, name), 2 ** (attempt - 1)
        return {
            "mem_mb": math.ceil(growth * (costs.BASE_MEMORY + job.memory) / costs.MEGABYTE),
            "runtime": math.ceil(growth * (2 + 4 * job.seconds / job.threads / 60)),
            "gpu": int(job.parameters.get("device") == "cuda"),
        }

    def start(self) -> None:
        """Lock the folder, withdraw any other config's results, and save the plan for the jobs to read."""
        try:
            self._lock = cache.lock(self.folder)
            if not self._current:
                publish.retract(self.folder)
            remove(self.folder / FAILURES)
            (self.folder / FAILURES).mkdir(parents=True)
            with replacing(self.folder / self._saved) as partial:
                partial.write_text(json.dumps(self._saved_plan()), encoding="utf-8")
            self._correct_dates(now=(self.folder / self._saved).stat().st_mtime)
        except InputError as error:
            _stop(2, str(error))
        except OSError as error:
            _stop(1, f"{self.folder.absolute()}: cannot write there ({error.strerror}).")

    def _correct_dates(self, now: float) -> None:
        """Snakemake fails a job whose input is dated in the future, as after a copy from a fast clock.

        `now` is the file system's time. The date of a folder is that of a file which Snakemake puts in it.
        """
        for path in filter(Path.exists, (self.folder / output for output in self.plan.jobs)):
            stamp = path / ".snakemake_timestamp"
            dated = stamp if not path.is_symlink() and stamp.exists() else path
            if dated.lstat().st_mtime > now:
                os.utime(dated, follow_symlinks=False)

    def _saved_plan(self) -> dict[str, Any]:
        modules, places = (
            ("ergodrift.pipeline.publish",),
            {"places": [place for _, place in self.plan.published]},
        )
        inputs = {"artifacts": [job.output for job, _ in self.plan.published]}
        last = Job(
            "publish", publish.ALWAYS[0], self.key, modules, code_digest(modules), places, inputs, "results"
        )
        last.details = {"plan": self._saved}
        return {
            "config": str(self.plan.config),
            "study": self.plan.study.model_dump(mode="json"),
            "forced": self.forced,
            "shared_cache": self.plan.shared_cache and str(self.plan.shared_cache),
            "jobs": {job.output: vars(job) for job in (*self.plan.jobs.values(), last)},
        }

    def explain_failure(self) -> None:
        """Repeat the jobs' own messages below Snakemake's."""
        for message in dict.fromkeys(failure["message"] for failure in failures(self.folder)):
            print(f"Error: {message}", file=sys.stderr)


def _stop(status: int, message: str) -> NoReturn:
    print(f"Error: {message}", file=sys.stderr)
    sys.exit(status)
