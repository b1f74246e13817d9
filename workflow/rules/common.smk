from ergodrift.pipeline.publish import ALWAYS, MANIFEST
from ergodrift.pipeline.workflow import study_of

study = study_of(workflow)
OUT = study.prefix
RUN = "{params.command:q} {output.artifact:q} {threads} {log:q}"
ENVIRONMENT = "../../envs/cuda.yaml" if study.plan.study.device == "cuda" else "../../envs/ergodrift.yaml"


def artifact(rule_name, stage=None, suffix=".nc"):
    return f"{OUT}cache/{stage or rule_name}/{{name,{study.names(rule_name)}}}{suffix}"


def folder(rule_name):
    return directory(artifact(rule_name, suffix=""))


def figures(rule_name):
    return report(
        folder(rule_name), patterns=["{figure}.png"], category="Figures", caption="../report/figure.rst"
    )


def result(name):
    path = OUT + name
    return report(path, category="Results", caption="../report/result.rst") if name in ALWAYS else path


def keyed(paths):
    """A key says all that a file's date could. But an ancient input would also stop a forced rerun."""
    return paths if study.forced else [ancient(path) for path in paths]


def upstream(rule_name):
    return lambda wildcards: keyed(study.inputs(rule_name, wildcards.name))


def threads_of(rule_name):
    return lambda wildcards: study.job(rule_name, wildcards.name).threads


def need(rule_name, resource):
    return lambda wildcards, attempt: study.resources(rule_name, wildcards.name, attempt)[resource]


def describe(rule_name):
    return lambda wildcards: study.job(rule_name, wildcards.name).label
