"""The true chain's statistics: from a long run and, where the grid applies, exactly as well."""

from functools import partial

from ergodrift.errors import NoInvariantLawError
from ergodrift.pipeline import outputs
from ergodrift.pipeline.job import Job
from ergodrift.pipeline.stages import longrun, survey
from ergodrift.statistics.agreement import on_bins, require_agreement
from ergodrift.statistics.design import value_and_error
from ergodrift.statistics.exact import applies, exact_statistics
from ergodrift.statistics.longrun import DEFAULT_PATHS, LongRun, default_duration
from ergodrift.statistics.methods import first_answer
from ergodrift.statistics.results import HEADLINE, non_negative, to_dataset


def run(job: Job) -> None:
    (truth, step), found = survey.system(job), survey.load(job)
    layout, observables = longrun.design(job, found), job.parameters["observables"]
    seed, field = (*job.parameters["seed"], 4), truth.observables(observables)
    start = found.starts(paths := DEFAULT_PATHS["cpu"])
    long_run = LongRun([truth], layout, found.burn_in, paths, seed, start=start, observables=field, threads=1)
    values, errors = value_and_error(
        layout.jackknife(long_run.extend_to(default_duration(found, long_run.ensemble)))
    )
    names, lags = [*truth.variables, *observables], layout.lags.tolist()
    reference = simulated = to_dataset(
        names, lags, layout.delays, layout.positions, non_negative(values), errors, method="simulation"
    )
    if applies(truth, observables):
        # The long run stands where the grid has no answer, but not where it finds that no law exists.
        exact = partial(exact_statistics, truth, lags, step, observables, layout.delays)
        reference = first_answer(
            [lambda: on_bins(exact(), layout.edges), lambda: simulated], (NoInvariantLawError,)
        )
    gap = require_agreement(reference, simulated, truth.dimension)
    beside = {
        f"simulated_{name}{kind}": simulated[name + kind] for name in HEADLINE for kind in ("", "_error")
    }
    outputs.write(job, reference.assign(beside).assign_attrs(disagreement=gap))
