"""All that reaches into a running Snakemake.

A module has no profile and no `onstart` or `onerror`, and must leave those of its host alone. So the study
asks here for what they would give, for its own jobs only. tests/pipeline/test_module.py holds Snakemake
to it.
"""

from collections.abc import Callable
from types import SimpleNamespace
from typing import Any

_TRIGGERS = ("params_changed", "input_changed", "code_changed", "software_stack_changed")


def ignore_records(snakemake: Any, owns: Callable[[Any], bool]) -> None:
    """Let nothing that Snakemake noted about the jobs of these rules rerun them.

    A key says all that recorded parameters, inputs and code could, and outputs are whole or absent.
    """
    persistence = snakemake.persistence

    def except_ours(changed: Callable[..., Any]) -> Callable[..., Any]:
        return lambda job, **options: () if owns(job.rule) else changed(job, **options)

    for name in _TRIGGERS:
        setattr(persistence, name, except_ours(getattr(persistence, name)))

    marked = persistence.incomplete

    async def incomplete(job: Any) -> list[Any]:
        return [] if owns(job.rule) else await marked(job)

    persistence.incomplete = incomplete


def force(snakemake: Any, output: str) -> None:
    """Run the job that makes `output` if a target depends on it. `--forcerun` would make it a target."""
    snakemake.dag.forcefiles.add(output)


def before_jobs(snakemake: Any, prepare: Callable[[list[Any]], None]) -> None:
    """Show `prepare` the jobs that will really run: before the first starts, and after each checkpoint."""
    dag = snakemake.dag
    if snakemake.is_main_process and snakemake.executor_plugin and not (snakemake.dryrun or snakemake.touch):
        dag.dag_processors.append(SimpleNamespace(process=lambda: prepare(list(dag.needrun_jobs()))))


def reconsider_readers(snakemake: Any, job: Any) -> None:
    """After `job`, spare the jobs whose inputs came out as they were, as Snakemake does after a checkpoint.

    A declared checkpoint would make every run, and every job on a cluster, build the whole DAG again.
    """
    if any(reader.output for reader in snakemake.dag.depending[job]):
        job.rule.is_checkpoint = True


def at_end(snakemake: Any, finish: Callable[[], None]) -> None:
    """Call `finish` when Snakemake has said its last word, whatever the outcome."""
    tear_down = snakemake.tear_down

    def both() -> None:
        tear_down()
        finish()

    snakemake.tear_down = both
