# Tables, figures and the report are cached too, and then copied to their fixed names.


rule experiment:
    """Measure one of the papers' claims."""
    input:
        upstream("experiment"),
    output:
        artifact=artifact("experiment"),
    log:
        f"{OUT}logs/experiment/{{name}}.log",
    benchmark:
        f"{OUT}logs/experiment/{{name}}.tsv"
    conda:
        ENVIRONMENT
    resources:
        mem_mb=need("experiment", "mem_mb"),
        runtime=need("experiment", "runtime"),
    params:
        command=study.command,
        label=describe("experiment"),
    message:
        "experiment: {params.label}"
    shell:
        RUN


rule draw_experiment:
    """Draw an experiment's figures."""
    input:
        upstream("draw_experiment"),
    output:
        artifact=figures("draw_experiment"),
    log:
        f"{OUT}logs/draw_experiment/{{name}}.log",
    benchmark:
        f"{OUT}logs/draw_experiment/{{name}}.tsv"
    conda:
        ENVIRONMENT
    resources:
        mem_mb=need("draw_experiment", "mem_mb"),
        runtime=need("draw_experiment", "runtime"),
    params:
        command=study.command,
        label=describe("draw_experiment"),
    message:
        "draw_experiment: {params.label}"
    shell:
        RUN


rule draw:
    """Draw a system's figures."""
    input:
        upstream("draw"),
    output:
        artifact=figures("draw"),
    log:
        f"{OUT}logs/draw/{{name}}.log",
    benchmark:
        f"{OUT}logs/draw/{{name}}.tsv"
    conda:
        ENVIRONMENT
    resources:
        mem_mb=need("draw", "mem_mb"),
        runtime=need("draw", "runtime"),
    params:
        command=study.command,
        label=describe("draw"),
    message:
        "draw: {params.label}"
    shell:
        RUN


rule tabulate:
    """Write the tables of errors, slopes and claims."""
    input:
        upstream("tabulate"),
    output:
        artifact=folder("tabulate"),
    log:
        f"{OUT}logs/tabulate/{{name}}.log",
    benchmark:
        f"{OUT}logs/tabulate/{{name}}.tsv"
    group:
        "summarise"
    conda:
        ENVIRONMENT
    resources:
        mem_mb=need("tabulate", "mem_mb"),
        runtime=need("tabulate", "runtime"),
    params:
        command=study.command,
        label=describe("tabulate"),
    message:
        "tabulate: {params.label}"
    shell:
        RUN


rule report:
    """Write the HTML report."""
    input:
        upstream("report"),
    output:
        artifact=folder("report"),
    log:
        f"{OUT}logs/report/{{name}}.log",
    benchmark:
        f"{OUT}logs/report/{{name}}.tsv"
    group:
        "summarise"
    conda:
        ENVIRONMENT
    resources:
        mem_mb=need("report", "mem_mb"),
        runtime=need("report", "runtime"),
    params:
        command=study.command,
        label=describe("report"),
    message:
        "report: {params.label}"
    shell:
        RUN


rule publish:
    """Copy this config's results out of the cache."""
    input:
        lambda wildcards: keyed(study.published()),
    output:
        [result(name) for name in study.to_publish],
        artifact=update(OUT + MANIFEST),
    log:
        f"{OUT}logs/publish.log",
    benchmark:
        f"{OUT}logs/publish.tsv"
    localrule: True
    conda:
        ENVIRONMENT
    params:
        command=study.command,
    message:
        "publish: tables, figures and report"
    shell:
        RUN


# It gives a producer to the results that `publish` does not name, for a host's rules and for targets.
rule publish_file:
    """Copy one result out of the cache."""
    input:
        lambda wildcards: study.awaited(wildcards.file),
        artifact=lambda wildcards: ancient(study.source(wildcards.file)[0]),
    output:
        update(f"{OUT}{{file}}"),
    log:
        f"{OUT}logs/publish_file/{{file}}.log",
    wildcard_constraints:
        file=study.other_results,
    localrule: True
    conda:
        ENVIRONMENT
    params:
        name=lambda wildcards: study.source(wildcards.file)[1],
    shell:
        "cp -- {input.artifact:q}/{params.name:q} {output:q} 2> {log:q}"
