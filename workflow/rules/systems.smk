# A known system: simulate → subsample → learn → long run → statistics.


rule survey:
    """Find the system's time scales."""
    input:
        upstream("survey"),
    output:
        artifact=artifact("survey"),
    log:
        f"{OUT}logs/survey/{{name}}.log",
    benchmark:
        f"{OUT}logs/survey/{{name}}.tsv"
    conda:
        ENVIRONMENT
    resources:
        mem_mb=need("survey", "mem_mb"),
        runtime=need("survey", "runtime"),
    params:
        command=study.command,
        label=describe("survey"),
    message:
        "survey: {params.label}"
    shell:
        RUN


rule simulate:
    """Simulate the training paths."""
    input:
        upstream("simulate"),
    output:
        artifact=artifact("simulate"),
    log:
        f"{OUT}logs/simulate/{{name}}.log",
    benchmark:
        f"{OUT}logs/simulate/{{name}}.tsv"
    group:
        "sample"
    conda:
        ENVIRONMENT
    resources:
        mem_mb=need("simulate", "mem_mb"),
        runtime=need("simulate", "runtime"),
        gpu=need("simulate", "gpu"),
    params:
        command=study.command,
        label=describe("simulate"),
    message:
        "simulate: {params.label}"
    shell:
        RUN


rule subsample:
    """Select the training samples."""
    input:
        upstream("subsample"),
    output:
        artifact=artifact("subsample"),
    log:
        f"{OUT}logs/subsample/{{name}}.log",
    benchmark:
        f"{OUT}logs/subsample/{{name}}.tsv"
    group:
        "sample"
    conda:
        ENVIRONMENT
    resources:
        mem_mb=need("subsample", "mem_mb"),
        runtime=need("subsample", "runtime"),
    params:
        command=study.command,
        label=describe("subsample"),
    message:
        "subsample: {params.label}"
    shell:
        RUN


rule learn:
    """Learn drift and diffusion."""
    input:
        upstream("learn"),
    output:
        artifact=artifact("learn"),
    log:
        f"{OUT}logs/learn/{{name}}.log",
    benchmark:
        f"{OUT}logs/learn/{{name}}.tsv"
    conda:
        ENVIRONMENT
    resources:
        mem_mb=need("learn", "mem_mb"),
        runtime=need("learn", "runtime"),
    params:
        command=study.command,
        label=describe("learn"),
    message:
        "learn: {params.label}"
    shell:
        RUN


rule longrun:
    """Run each learned model beside the true one."""
    input:
        upstream("longrun"),
    output:
        artifact=artifact("longrun"),
    log:
        f"{OUT}logs/longrun/{{name}}.log",
    benchmark:
        f"{OUT}logs/longrun/{{name}}.tsv"
    conda:
        ENVIRONMENT
    threads: threads_of("longrun")
    resources:
        mem_mb=need("longrun", "mem_mb"),
        runtime=need("longrun", "runtime"),
        gpu=need("longrun", "gpu"),
    params:
        command=study.command,
        label=describe("longrun"),
    message:
        "longrun: {params.label}"
    shell:
        RUN


rule reference:
    """Compute the true chain's statistics."""
    input:
        upstream("reference"),
    output:
        artifact=artifact("reference", "statistics"),
    log:
        f"{OUT}logs/reference/{{name}}.log",
    benchmark:
        f"{OUT}logs/reference/{{name}}.tsv"
    conda:
        ENVIRONMENT
    resources:
        mem_mb=need("reference", "mem_mb"),
        runtime=need("reference", "runtime"),
    params:
        command=study.command,
        label=describe("reference"),
    message:
        "reference: {params.label}"
    shell:
        RUN


# Not grouped: Snakemake rescans a group's inputs as each one is made, and this rule may have thousands.
rule statistics:
    """Turn the long runs into statistics with standard errors."""
    input:
        upstream("statistics"),
    output:
        artifact=artifact("statistics"),
    log:
        f"{OUT}logs/statistics/{{name}}.log",
    benchmark:
        f"{OUT}logs/statistics/{{name}}.tsv"
    conda:
        ENVIRONMENT
    resources:
        mem_mb=need("statistics", "mem_mb"),
        runtime=need("statistics", "runtime"),
    params:
        command=study.command,
        label=describe("statistics"),
    message:
        "statistics: {params.label}"
    shell:
        RUN
