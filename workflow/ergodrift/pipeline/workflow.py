"""What the Snakefile asks of a plan. The rules themselves hold no logic."""

import json
import os
import re
import sys
from collections import defaultdict
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any, NoReturn

from ergodrift.bundled import PACKAGE, ROOT
from ergodrift.engine.devices import check_device
from ergodrift.errors import InputError
from ergodrift.files.atomic import remove, replacing
from ergodrift.pipeline import cache, costs, hooks, host, publish
from ergodrift.pipeline.job import FAILURES, Job, failures
from ergodrift.pipeline.keys import code_digest, digest
from ergodrift.pipeline.plan import Plan


def study_of(snakemake: Any) -> "Workflow":
    """One for each output folder, although a host reads the Snakefile again for each `use rule`."""
    prefix, on_disk = host.prefixes(snakemake)
    studies = vars(snakemake).setdefault("ergodrift_studies", {})
    with _refusing():
        plan = host.plan_of(snakemake)
        if (place := Path(on_disk).resolve()) not in studies:
            studies[place] = Workflow(snakemake, plan, prefix, on_disk)
        if studies[place].plan.study != plan.study:
            raise InputError(f"{place}: two studies would write here. Give each module its own prefix.")
    return studies[place]


class Workflow:
    """Paths for the rules start with `prefix`. On disk, Snakemake's own prefixes put them in `folder`."""

    def __init__(self, snakemake: Any, plan: Plan, prefix: str, on_disk: str) -> None:
        self._snakemake, self.plan, self.prefix, self._on_disk = snakemake, plan, prefix, on_disk
        self.folder = folder = Path(on_disk)
        self._home, self._rules_folder = Path.cwd(), str(snakemake.current_basedir)
        self._conda = any(one.name == "CONDA" for one in snakemake.deployment_settings.deployment_method)
        self._dag, self._started = None, False
        self._places = [(job.output, place) for job, place in plan.published]
        listed = publish.manifest(folder)
        self._listed, self._kept = listed.get("files", {}), publish.still_valid(folder, listed, self._places)
        self._current = listed.get("key") == plan.key and self._kept.keys() == self._listed.keys()
        self._saved = f"logs/plan-{digest(plan.key, list(plan.jobs))}.json"
        self._by_rule: dict[str, dict[str, Job]] = defaultdict(dict)
        for job in plan.jobs.values():
            self._by_rule[job.rule][job.path.name.removesuffix(".nc")] = job
            if (shared := plan.shared_cache) and snakemake.is_main_process and not self._exists(job.output):
                cache.adopt(job.path, folder, shared)

    @cached_property
    def forced(self) -> bool:
        """Whether any of the study's jobs is. Snakemake knows this only once the rules have been read."""
        settings = self._snakemake.dag_settings
        rules = {rule.name for rule in self._snakemake.rules if self._owns(rule)}
        ours = (name in rules or name.startswith(f"{self._on_disk}cache/") for name in settings.forcerun)
        return settings.forceall or any(ours)

    def _owns(self, rule: Any) -> bool:
        return rule.module_globals.get("study") is self and str(rule.basedir) == self._rules_folder

    def _exists(self, output: str) -> bool:
        return os.path.exists(self._on_disk + output)  # noqa: PTH110  (called for every edge of the DAG)

    @property
    def command(self) -> list[str]:
        """Jobs run this very copy of the package, on a conda environment's Python if there is one."""
        script = ROOT / "workflow/scripts/run_job.py"
        return [
            "python" if self._conda else sys.executable,
            str(script),
            str(PACKAGE),
            str(self.folder / self._saved),
        ]

    def names(self, rule: str) -> str:
        """A pattern for a rule's artifacts. Rules that share a folder are told apart by their keys."""
        keys = {job.key for job in self._by_rule[rule].values()}
        return f"(?:{'|'.join(sorted(keys)) or 'none'})[-.n0-9]*"

    def inputs(self, rule: str, name: str) -> list[str]:
        """An artifact that exists needs no missing input made, as after pruning or for a larger sample."""
        self._attach()
        job = self._by_rule[rule][name]
        complete = not self.forced and self._exists(job.output)
        return [self.prefix + path for path in job.upstream if not complete or self._exists(path)]

    def job(self, rule: str, name: str) -> Job:
        return self._by_rule[rule][name]

    def resources(self, rule: str, name: str, attempt: int) -> dict[str, int]:
        job = self.job(rule, name)
        request = costs.request(job.memory, job.seconds / job.threads, attempt)
        return request | {"gpu": int(job.parameters.get("device") == "cuda")}

    def published(self) -> list[str]:
        """The inputs of `publish`."""
        self._attach()
        return [self.prefix + artifact for artifact, _ in self._places]

    @property
    def to_publish(self) -> list[str]:
        """The outputs of `publish`. If it has work, they leave out the results that stay as they are,
        because Snakemake would rerun every rule of a host that reads one."""
        return [name for name in self.plan.results if self._current or name not in self._kept]

    @property
    def other_results(self) -> str:
        """A pattern for the rest: results that stay, an earlier config's, and those of names unknown yet."""
        names = sorted(self._listed.keys() - set(self.to_publish))
        fits = [re.escape(place) + r"/figures/[^/]+\.p(?:df|ng)" for place in self._fits]
        return f"(?:{'|'.join([*map(re.escape, names), *fits]) or '(?!)'})"

    @cached_property
    def _fits(self) -> dict[str, str]:
        return {place: job.output for job, place in self.plan.published if job.rule == "write_fit"}

    def source(self, name: str) -> tuple[str, str]:
        """The artifact that holds one of `other_results`, and the file's name in there."""
        self._attach()
        if name in self._kept:
            artifact, place = self._listed[name]["artifact"], self._kept[name]
        elif not (artifact := self._fits.get(place := name.rpartition("/figures/")[0])):
            _stop(2, f"{self.folder / name} is a result of an earlier config, and not of {self.plan.config}.")
        return self.prefix + artifact, Path(name).relative_to(place).as_posix()

    def awaited(self, name: str) -> list[str]:
        """A result that is not in place waits for `publish`."""
        return [] if name in self._kept else [self.prefix + publish.MANIFEST]

    def _attach(self) -> None:
        """Once, when the first of the study's jobs enters a DAG."""
        if self._started or self._dag is self._snakemake.dag:
            return
        self._dag = self._snakemake.dag
        if self._snakemake.is_main_process:
            with _refusing():
                self._check()
        hooks.ignore_records(self._snakemake, self._owns)
        hooks.before_jobs(self._snakemake, self._prepare)
        if not self._current:
            hooks.force(self._snakemake, self._on_disk + publish.MANIFEST)

    def _check(self) -> None:
        if Path.cwd() != self._home:
            raise InputError("the working directory changed after the study was read. Put `workdir` first.")
        if not self._conda:
            with InputError.at(str(self.plan.config)):
                check_device(self.plan.study.device)
        publish.require_room(self.folder)
        self.plan.check_data(self.folder)

    def _prepare(self, jobs: list[Any]) -> None:
        """Another config's results are withdrawn only by a run that replaces them or fails."""
        ours = [job for job in jobs if self._owns(job.rule)]
        try:
            with _refusing():
                self._require_settled_data([job for job in jobs if not self._owns(job.rule)])
                if ours and not self._started:
                    self._start()
                for job in (job for job in ours if self._on_disk + publish.MANIFEST in job.output):
                    publish.retract(self.folder, self._places)
                    hooks.reconsider_readers(self._snakemake, job)
        except OSError as error:
            _stop(1, f"{self.folder.absolute()}: cannot write there ({error.strerror}).")

    def _require_settled_data(self, hosts_jobs: list[Any]) -> None:
        """The plan holds the data's content, so the results would be those of the old file."""
        for job in hosts_jobs if self.plan.data_files else ():
            for path in map(Path, job.output):
                if path.resolve() in self.plan.data_files:
                    raise InputError(
                        f"{path}: rule {job.rule.name} would change this data file while the study uses it. "
                        "Run that rule first, on its own."
                    )

    def _start(self) -> None:
        """Lock the folder until Snakemake ends, and save the plan for the jobs to read."""
        self._started, ending = True, ExitStack()
        hooks.at_end(self._snakemake, ending.close)
        ending.enter_context(cache.lock(self.folder))
        remove(self.folder / FAILURES)
        (self.folder / FAILURES).mkdir(parents=True)
        ending.callback(_explain_failures, self.folder.absolute())
        with replacing(self.folder / self._saved) as partial:
            partial.write_text(json.dumps(self._saved_plan()), encoding="utf-8")
        self._correct_dates(now=(self.folder / self._saved).stat().st_mtime)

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
        modules, places = ("ergodrift.pipeline.publish",), {"places": [place for _, place in self._places]}
        inputs = {"artifacts": [artifact for artifact, _ in self._places]}
        code = code_digest(modules)
        last = Job("publish", publish.MANIFEST, self.plan.key, modules, code, places, inputs, "results")
        last.details = {"plan": self._saved}
        return {
            "config": str(self.plan.config),
            "study": self.plan.study.model_dump(mode="json"),
            "forced": self.forced,
            "shared_cache": self.plan.shared_cache and str(self.plan.shared_cache),
            "jobs": {job.output: vars(job) for job in (*self.plan.jobs.values(), last)},
        }


def _explain_failures(folder: Path) -> None:
    """Repeat the jobs' own messages below Snakemake's."""
    for message in dict.fromkeys(failure["message"] for failure in failures(folder)):
        print(f"Error: {message}", file=sys.stderr)


@contextmanager
def _refusing() -> Iterator[None]:
    try:
        yield
    except InputError as error:
        _stop(2, str(error))


def _stop(status: int, message: str) -> NoReturn:
    print(f"Error: {message}", file=sys.stderr)
    sys.exit(status)
