# A job declares only the file that it writes last: a run that diverges saves no model.


rule dataset:
    """Generate or read the data, once."""
    input:
        kapi.dataset_inputs,
    output:
        f"{kapi.folder}/dataset.parquet",
    log:
        f"{kapi.folder}/logs/dataset.log",
    localrule: True
    run:
        kapi.make_dataset(log)


rule trace:
    """Probe the untrained network."""
    input:
        inputs_of("trace"),
    output:
        f"{JOB}/trace.parquet",
    log:
        f"{JOB}/trace.log",
    resources:
        mem_mb=memory_of("trace"),
        runtime=minutes_of("trace"),
    run:
        kapi.run("trace", wildcards)


rule train:
    """Train one network, score it and save it."""
    input:
        inputs_of("train"),
    output:
        f"{JOB}/train.parquet",
    log:
        f"{JOB}/train.log",
    resources:
        mem_mb=memory_of("train"),
        runtime=minutes_of("train"),
    run:
        kapi.run("train", wildcards)


rule probe:
    """Probe the trained network."""
    input:
        inputs_of("probe"),
    output:
        f"{JOB}/probe.parquet",
    log:
        f"{JOB}/probe.log",
    resources:
        mem_mb=memory_of("probe"),
        runtime=minutes_of("probe"),
    run:
        kapi.run("probe", wildcards)


rule rolling:
    """Train and score again on earlier periods of a forecast."""
    input:
        inputs_of("rolling"),
    output:
        f"{JOB}/rolling.parquet",
    log:
        f"{JOB}/rolling.log",
    resources:
        mem_mb=memory_of("rolling"),
        runtime=minutes_of("rolling"),
    run:
        kapi.run("rolling", wildcards)


rule slice:
    """Many of the jobs above in one, when there are hundreds or when they go to a cluster."""
    input:
        kapi.slice_inputs,
    output:
        temp(touch(f"{SLICE}.done")),
    log:
        f"{SLICE}.log",
    resources:
        mem_mb=memory_of("slice"),
        runtime=minutes_of("slice"),
    run:
        kapi.run("slice", wildcards)
