"""Expands a study into its jobs. A job's output is named by its key, so an unchanged job is already done."""

import json
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from ergodrift.errors import InputError
from ergodrift.learn import LEARNERS, learner_class
from ergodrift.pipeline import costs
from ergodrift.pipeline.config import Data, Study, System
from ergodrift.pipeline.costs import Cost
from ergodrift.pipeline.job import FOLDER_RULES, Job
from ergodrift.pipeline.keys import code_digest, digest, file_digest
from ergodrift.pipeline.publish import ALWAYS

MAX_JOBS = 200_000
_CENTURY = 100 * 365 * 86400
# A series has rules of its own, but its artifacts belong to the same stages as a system's.
_FOLDERS = {
    "reference": "statistics",
    "read_series": "subsample",
    "learn_series": "learn",
    "run_series": "longrun",
    "assess_series": "statistics",
}
# A host's rules can ask for these by name before they exist. Importing their makers would slow every run.
_FIGURES = ("error_vs_epsilon", "error_vs_samples", "learned_vs_true")
_FIT_FILES = ("model.nc", "report.html", "summary.json")
Inputs = Job | Sequence[Job]


class Plan:
    """`jobs` by output path. `published` lists (artifact folder, place in the output folder), and `results`
    the files there, but for the figures of a fit, whose names depend on the model.

    A host workflow gives the `folders` in which to look for data, and a shared cache is relative to the
    first. It may be about to make a data file, so there only `check_data` refuses one that is missing.
    """

    def __init__(self, study: Study, config: Path, folders: Sequence[Path] = ()) -> None:
        self.study, self.config = study, config.absolute()
        self._folders = folders or [self.config.parent]
        self._missing: list[str] = []
        self.data_files: set[Path] = set()
        self.jobs: dict[str, Job] = {}
        self._series_jobs: list[tuple[Job, list[Job]]] = []
        shared = study.shared_cache
        self.shared_cache = self._paths("shared_cache", shared)[0].resolve() if shared else None
        self.learners = {
            name: learner.model_dump(mode="json") for name, learner in study.active_learners.items()
        }
        results = {name: self._system(name, system) for name, system in study.systems.items()}
        fits = {
            (name, learner): job
            for name, data in study.data.items()
            for learner, job in self._series(name, data).items()
        }
        if self._missing and not folders:
            raise InputError(self._missing[0])
        experiments = {name: self._experiment(name) for name in study.experiments if name != "sweep"}
        self._present(results, fits, experiments)
        self.key = digest([(job.key, place) for job, place in self.published])

    def pending(self, folder: Path) -> set[str]:
        """The outputs of the jobs that a run in `folder` would start."""
        caches = [folder / "cache", *filter(None, [self.shared_cache])]
        pending, wanted = set(), [job.output for job, _ in self.published]
        while wanted:
            output = wanted.pop()
            if output not in pending and not any(
                (own / output.removeprefix("cache/")).exists() for own in caches
            ):
                pending.add(output)
                wanted += self.jobs[output].upstream
        return pending

    def check_data(self, folder: Path) -> None:
        """Read each series that has work left, so that bad input stops the run at once.

        Its jobs then get their needs from its length, of which the size of a file tells little.
        """
        if self._missing:
            raise InputError(f"{self._missing[0]} If a rule makes it, run that rule first.")
        for reader, jobs in self._series_jobs:
            if all((folder / job.output).exists() for job in jobs):
                continue
            from ergodrift.pipeline.stages.read_series import samples_of

            with InputError.at(f"{self.config}: data.{reader.label}"):
                samples, stride = samples_of(reader)
            cost = costs.series(samples.states.size * stride)
            reader.memory = max(reader.memory, cost.memory)
            for job in jobs:
                job.seconds, job.memory, job.size = cost.seconds, cost.memory, cost.size
                if settings := job.parameters.get("learner"):
                    with InputError.at(f"{self.config}: {job.label}"):
                        learner_class(settings["method"])(**settings).check(samples.variables, len(samples))

    def _add(
        self,
        rule: str,
        label: str,
        parameters: dict[str, Any],
        cost: Cost,
        shard: range | None = None,
        uses: Sequence[str] = (),
        **inputs: Inputs,
    ) -> Job:
        modules = (f"ergodrift.pipeline.stages.{rule}", *uses)
        lists = {name: [jobs] if isinstance(jobs, Job) else jobs for name, jobs in inputs.items()}
        # The shards of one artifact share a key and count once, so that the sharding changes no key.
        upstream = {name: [job.key for job in jobs if not job.shard] for name, jobs in lists.items()}
        for name, jobs in lists.items():
            upstream[name] += dict.fromkeys(job.key for job in jobs if job.shard)
        key = digest(rule, code := code_digest(modules), parameters, upstream)
        suffix = "" if rule in FOLDER_RULES else ".nc" if shard is None else f".{shard.start}-{shard.stop}.nc"
        output = f"cache/{_FOLDERS.get(rule, rule)}/{key}{suffix}"
        paths = {name: [job.output for job in jobs] for name, jobs in lists.items()}
        job = Job(rule, output, key, modules, code, parameters, paths, label, **cost._asdict())
        if shard is not None:
            job.shard = shard.start, shard.stop
        if len(self.jobs) >= MAX_JOBS:
            raise InputError(
                f"{self.config}: this study has over {MAX_JOBS:,} jobs. Raise shard, or split it."
            )
        if job.seconds > _CENTURY:
            raise InputError(
                f"{self.config}: one job of {rule} ({label}) would take over a century. Check the step, the "
                "stride and the durations."
            )
        return self.jobs.setdefault(output, job)

    def _shards(self, size: int) -> list[range]:
        size, count = self.study.shard or size, self.study.replicates
        return [range(first, min(first + size, count)) for first in range(0, count, size)]

    def _system(self, name: str, system: System) -> dict[str, Job]:
        """The statistics of each learner."""
        study, dimension = self.study, len(system.equation["variables"])
        # Each system draws its own noise, so that one unlucky draw does not show in all of a study's slopes.
        common = {"system": system.equation, "seed": [study.seed, int(digest(system.equation)[:8], 16)]}
        sizes = system.samples or study.samples
        scales = self._add("survey", name, common | {"observables": {}}, costs.survey(dimension))
        simulated, selected = self._samples(name, system, common, scales, sizes[-1])
        measuring = common | {"observables": system.observables}
        survey = self._add("survey", name, measuring, costs.survey(dimension + len(system.observables)))
        measuring |= {"lags": study.lags}
        reference = self._add("reference", name, measuring, costs.REFERENCE, survey=survey)
        results = {}
        for learner, settings in self.learners.items():
            models, runs = [], []
            for samples in sizes:
                label, width = (
                    f"{name}, {learner}, N = {samples}",
                    costs.features(settings, samples, dimension),
                )
                for shard in self._shards(costs.shard_sizes(samples, dimension)[1]):
                    model = self._add(
                        "learn",
                        label,
                        common | {"learner": settings, "samples": samples},
                        costs.learn(len(shard), samples, dimension, width),
                        shard,
                        _learner_module(settings),
                        simulated=_overlapping(simulated, shard),
                        selected=_overlapping(selected, shard),
                        survey=scales,
                    )
                    models.append(model)
                    runs += self._long_runs(model, system, measuring, width, survey=survey)
            extent = {"samples": sizes, "replicates": study.replicates}
            cost = costs.statistics(len(sizes) * study.replicates, dimension, len(study.lags))
            inputs: dict[str, Inputs] = {
                "survey": survey,
                "reference": reference,
                "models": models,
                "runs": runs,
            }
            results[learner] = self._add(
                "statistics", f"{name}, {learner}", measuring | extent, cost, None, (), **inputs
            )
        return results

    def _samples(
        self, name: str, system: System, common: dict[str, Any], survey: Job, longest: int
    ) -> tuple[list[Job], list[Job]]:
        """Samples are an endless stream. Their key names the stream, and only the file's name its length.

        A larger sample size then leaves what was learned from the smaller ones valid.
        """
        dimension = len(system.equation["variables"])
        settings = common | {"burn_in": system.burn_in, "stride": system.stride, "device": self.study.device}

        def add(rule: str, parameters: dict[str, Any], cost: Cost, shard: range, **inputs: Any) -> Job:
            job = self.jobs.pop(self._add(rule, name, parameters, cost, shard, **inputs).output)
            output = job.output.replace(job.key, f"{job.key}.n{longest}")
            return self.jobs.setdefault(output, replace(job, output=output, details={"samples": longest}))

        simulated, selected = [], []
        for shard in self._shards(costs.shard_sizes(longest, dimension)[0]):
            cost = costs.simulate(len(shard), longest, dimension, system.stride)
            simulated.append(add("simulate", settings, cost, shard, survey=survey))
            selected.append(add("subsample", {}, Cost(), shard, simulated=simulated[-1]))
        return simulated, selected

    def _long_runs(
        self, model: Job, system: System, measuring: dict[str, Any], width: float, **inputs: Any
    ) -> list[Job]:
        study, run, samples = self.study, self.study.longrun, model.parameters["samples"]
        paths = run.paths or {"cpu": 32, "cuda": 4096}[study.device]
        settings = measuring | {
            "duration": run.duration,
            "paths": paths,
            "samples": samples,
            "device": study.device,
        }
        # However short the data, a run covers a hundred correlation times on each path.
        steps = paths * run.duration / system.equation["step"] if run.duration else max(16 * samples, 1e6)
        channels, shard = len(system.equation["variables"]) + len(system.observables), model.replicates
        cost = costs.longrun(
            len(shard), steps / run.shards, paths // run.shards, channels, len(study.lags), width
        )
        parts = (settings | {"part": [part, run.shards]} for part in range(run.shards))
        return [
            self._add("longrun", model.label, part, cost, shard, models=model, **inputs) for part in parts
        ]

    def _paths(self, key: str, name: str) -> list[Path]:
        """What a path in the config may mean."""
        try:
            path = Path(name).expanduser()
            (self._folders[0] / path).resolve().exists()
        except (RuntimeError, ValueError, OSError) as error:
            raise InputError(f"{self.config}: {key}: {name[:80]!r} cannot be a path ({error}).") from None
        return list(dict.fromkeys(folder / path for folder in self._folders))

    def _find(self, key: str, name: str) -> list[Path]:
        """The one file of this name, if there is any."""
        paths = self._paths(key, name)
        found = {path.resolve(): path for path in paths if path.is_file()}
        either = " or ".join(map(str, found.values() or paths))
        if len(found) > 1:
            raise InputError(f"{self.config}: {key}: {name} may be {either}. Give the full path.")
        if not found:
            self._missing.append(f"{self.config}: {key}: there is no file {either}.")
        self.data_files.update(found)
        return list(found.values())

    def _series(self, name: str, data: Data) -> dict[str, Job]:
        """The finished fit of each learner."""
        study = self.study
        files = [path for file in data.files for path in self._find(f"data.{name}.files", file)]
        contents = [[file.suffix, file_digest(file)] for file in files]
        cost = costs.series(sum(file.stat().st_size for file in files) / 6)  # As text, until it is read.
        settings = data.model_dump(mode="json", exclude={"files", "questions"}) | {"contents": contents}
        series = self._add("read_series", name, settings, cost)
        series.details["files"] = list(map(str, files))
        measuring = {"seed": study.seed, "lags": study.lags}
        running = measuring | study.longrun.model_dump(exclude={"shards"}) | {"device": study.device}
        asking = measuring | {"questions": data.questions.model_dump(mode="json")}
        fits = {}
        jobs: list[Job] = []
        for learner, chosen in self.learners.items():
            label, learning = f"{name}, {learner}", {"learner": chosen, "seed": study.seed}
            model = self._add(
                "learn_series", label, learning, cost, uses=_learner_module(chosen), series=series
            )
            run = self._add("run_series", label, running, cost, model=model)
            assessed = self._add("assess_series", label, asking, cost, model=model, series=series, run=run)
            fits[learner] = self._add("write_fit", label, {}, costs.FIGURES, model=model, assessed=assessed)
            jobs += model, run, assessed
        self._series_jobs.append((series, jobs))
        return fits

    def _experiment(self, name: str) -> Job:
        block: Any = self.study.experiments[name]
        settings = {"name": name, "settings": block.model_dump(mode="json"), "seed": self.study.seed}
        settings["systems"] = {system: self.study.equation(system) for system in block.system_names()}
        dimension = max((len(equation["variables"]) for equation in settings["systems"].values()), default=1)
        cost = costs.experiment(settings["settings"], type(block)().model_dump(), dimension)
        return self._add("experiment", name, settings, cost, uses=[f"ergodrift.theory.{name}"])

    def _present(
        self,
        results: dict[str, dict[str, Job]],
        fits: dict[tuple[str, str], Job],
        experiments: dict[str, Job],
    ) -> None:
        study, figures = self.study, []
        for name, jobs in results.items():
            names = {"system": name, "learners": list(jobs)}
            figures.append(self._add("draw", name, names, costs.FIGURES, results=list(jobs.values())))
        for name, job in experiments.items():
            drawing = [f"ergodrift.report.experiments.{name}"]
            figures.append(
                self._add("draw_experiment", name, {"name": name}, costs.FIGURES, uses=drawing, measured=job)
            )
        cells = [[name, learner] for name, jobs in results.items() for learner in jobs]
        statistics = [results[name][learner] for name, learner in cells]
        sweep = study.experiments["sweep"].model_dump() if "sweep" in study.experiments else None
        layout = {"cells": cells, "sweep": sweep}
        models = study.replicates * sum(len(job.parameters["samples"]) for job in statistics)
        channels = max((len(job.parameters["system"]["variables"]) for job in statistics), default=1)
        cost = costs.tables(models, channels, len(study.lags))
        tables = self._add(
            "tabulate", "tables", layout, cost, results=statistics, experiments=list(experiments.values())
        )
        shown = study.model_dump(mode="json", exclude_defaults=True, exclude={"shard", "shared_cache"})
        shown.get("longrun", {}).pop("shards", None)
        content = layout | {"config": json.dumps(shown | {"learners": self.learners}), "fits": list(fits)}
        content |= {
            "systems": {name: study.systems[name].equation for name in results},
            "experiments": list(experiments),
        }
        inputs: dict[str, Inputs] = {
            "tables": tables,
            "figures": figures,
            "results": statistics,
            "fits": list(fits.values()),
        }
        report = self._add("report", "report", content, cost, None, (), **inputs)
        self.published = [(tables, "."), (report, "."), *((job, "figures") for job in figures)]
        self.published += [(job, f"fits/{name}/{learner}") for (name, learner), job in fits.items()]
        drawn = [*(f"{name}_{figure}" for name in results for figure in _FIGURES), *experiments]
        self.results = [*ALWAYS, *["claims.csv"] * bool(study.experiments)]
        self.results += [f"figures/{name}.{kind}" for name in drawn for kind in ("pdf", "png")]
        self.results += [f"fits/{name}/{learner}/{file}" for name, learner in fits for file in _FIT_FILES]


def _learner_module(settings: dict[str, Any]) -> list[str]:
    return [LEARNERS[settings["method"]].partition(":")[0]]


def _overlapping(shards: Sequence[Job], wanted: range) -> Sequence[Job]:
    size = len(shards[0].replicates)
    return shards[wanted.start // size : (wanted.stop - 1) // size + 1]
