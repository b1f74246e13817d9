# A measured series enters at the subsample stage. Its artifacts share the folders of a system's.

# Several learners would run side by side, and their requests would add up.
FIT = "fit" if len(study.plan.learners) == 1 else None


rule read_series:
    """Read the series and form the labels."""
    input:
        upstream("read_series"),
    output:
        artifact=artifact("read_series", "subsample"),
    log:
        f"{OUT}logs/read_series/{{name}}.log",
    benchmark:
        f"{OUT}logs/read_series/{{name}}.tsv"
    group:
        FIT
    conda:
        ENVIRONMENT
    resources:
        mem_mb=need("read_series", "mem_mb"),
        runtime=need("read_series", "runtime"),
    params:
        command=study.command,
        label=describe("read_series"),
    message:
        "read_series: {params.label}"
    shell:
        RUN


rule learn_series:
    """Learn drift and diffusion."""
    input:
        upstream("learn_series"),
    output:
        artifact=artifact("learn_series", "learn"),
    log:
        f"{OUT}logs/learn_series/{{name}}.log",
    benchmark:
        f"{OUT}logs/learn_series/{{name}}.tsv"
    group:
        FIT
    conda:
        ENVIRONMENT
    resources:
        mem_mb=need("learn_series", "mem_mb"),
        runtime=need("learn_series", "runtime"),
    params:
        command=study.command,
        label=describe("learn_series"),
    message:
        "learn_series: {params.label}"
    shell:
        RUN


rule run_series:
    """Run the learned model for a long time."""
    input:
        upstream("run_series"),
    output:
        artifact=artifact("run_series", "longrun"),
    log:
        f"{OUT}logs/run_series/{{name}}.log",
    benchmark:
        f"{OUT}logs/run_series/{{name}}.tsv"
    conda:
        ENVIRONMENT
    resources:
        mem_mb=need("run_series", "mem_mb"),
        runtime=need("run_series", "runtime"),
        gpu=need("run_series", "gpu"),
    params:
        command=study.command,
        label=describe("run_series"),
    message:
        "run_series: {params.label}"
    shell:
        RUN


rule assess_series:
    """Compute the model's statistics, and check it against the data."""
    input:
        upstream("assess_series"),
    output:
        artifact=artifact("assess_series", "statistics"),
    log:
        f"{OUT}logs/assess_series/{{name}}.log",
    benchmark:
        f"{OUT}logs/assess_series/{{name}}.tsv"
    group:
        "assess"
    conda:
        ENVIRONMENT
    resources:
        mem_mb=need("assess_series", "mem_mb"),
        runtime=need("assess_series", "runtime"),
    params:
        command=study.command,
        label=describe("assess_series"),
    message:
        "assess_series: {params.label}"
    shell:
        RUN


rule write_fit:
    """Write the model, its summary and its report."""
    input:
        upstream("write_fit"),
    output:
        artifact=folder("write_fit"),
    log:
        f"{OUT}logs/write_fit/{{name}}.log",
    benchmark:
        f"{OUT}logs/write_fit/{{name}}.tsv"
    group:
        "assess"
    conda:
        ENVIRONMENT
    resources:
        mem_mb=need("write_fit", "mem_mb"),
        runtime=need("write_fit", "runtime"),
    params:
        command=study.command,
        label=describe("write_fit"),
    message:
        "write_fit: {params.label}"
    shell:
        RUN
