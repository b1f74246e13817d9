include: "workflow/Snakefile"


rule study:
    input:
        rules.all.input,
    localrule: True
