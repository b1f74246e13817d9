"""Which study a Snakemake run means, and where its results go: on its own, or inside a host workflow."""

import os
from pathlib import Path
from typing import Any

from ergodrift.bundled import ROOT
from ergodrift.errors import InputError
from ergodrift.pipeline.config_file import hosted_study, load_study
from ergodrift.pipeline.plan import Plan


def is_hosted(snakemake: Any) -> bool:
    """As a module, or included in a Snakefile that has a `configfile`."""
    own_configs = len(snakemake.configfiles) > len(snakemake.overwrite_configfiles)
    return own_configs or not snakemake.modifier.is_main_snakefile()


def prefixes(snakemake: Any) -> tuple[str, str]:
    """What the rules put before their paths, and what a module's `prefix` makes of that on disk.

    `ergodrift run` names the output folder in the environment.
    """
    folder = snakemake.pathvars.apply("<results>")
    if not is_hosted(snakemake):
        folder = os.environ.get("ERGODRIFT_OUT", folder)
    prefix = "" if Path(folder) == Path() else f"{Path(folder)}/"
    return prefix, snakemake.modifier.path_modifier.replace_prefix(prefix)


def plan_of(snakemake: Any) -> Plan:
    if is_hosted(snakemake):
        return _hosted_plan(snakemake)
    default = os.environ.get("ERGODRIFT_CONFIG") or ROOT / "config/config.yaml"
    configs = [Path(path) for path in snakemake.overwrite_configfiles or [default]]
    return Plan(load_study(*configs, overrides=snakemake.config_settings.config), configs[-1])


def _hosted_plan(snakemake: Any) -> Plan:
    """Snakemake does not say which file a setting came from, so data may lie beside any of them."""
    given = list(snakemake.overwrite_configfiles)
    # A `configfile` may come before or after a `workdir`.
    bases = Path(snakemake.workdir_init), Path.cwd()
    configs = [base / name for name in (*snakemake.configfiles[len(given) :], *given) for base in bases]
    configs = list(filter(Path.is_file, configs))
    origin = configs[-1] if configs else Path(snakemake.main_snakefile)
    if not snakemake.config:
        raise InputError(
            f"{snakemake.main_snakefile}: the ergodrift module has no config. Give it one, as in "
            "`config: config`, below the `configfile` line."
        )
    hosts = snakemake.modifier_stack[:-1] or snakemake.modifier_stack
    shared_keys = {key for host in hosts for key in host.globals["config"]}
    study = hosted_study(snakemake.config, shared_keys, origin)
    return Plan(study, origin, [Path.cwd(), *(path.parent for path in configs)])
