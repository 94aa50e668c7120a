rule tables:
    """Gather the jobs' results, and judge them."""
    input:
        kapi.tables_inputs,
    output:
        tables_as("parquet"),
        tables_as("md"),
        report(tables_as("csv"), caption="../report/table.rst", category="Tables"),
    log:
        f"{kapi.folder}/logs/tables.log",
    localrule: True
    run:
        kapi.make_tables(log)


rule report:
    """Write the page and its figures, from the tables alone."""
    input:
        kapi.report_inputs,
    output:
        report(f"{kapi.folder}/report.html", caption="../report/page.rst", category="Findings"),
    log:
        f"{kapi.folder}/logs/report.log",
    localrule: True
    conda:
        "../envs/report.yaml"
    params:
        fingerprint=kapi.plan.report_fingerprint,
        library=str(PACKAGE.parent),
    script:
        "../scripts/report.py"
