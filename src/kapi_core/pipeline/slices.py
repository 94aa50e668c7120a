"""Groups many small jobs into a few of Snakemake's, which each cost milliseconds or a submission.

A slice is a range of `Plan.jobs`. Whoever runs it does the jobs in that range that are still out of
date, so a slice needs no record of its own and a retry repeats nothing.
"""

from collections.abc import Mapping, Sequence

from kapi_core.pipeline.plan import Job


def slices_of(jobs: Sequence[Job], seconds: Mapping[Job, float], target: float) -> list[range]:
    """Ranges that cover the jobs in `seconds`, each about `target` seconds of them.

    A training job and the probe that follows it are never parted.
    """
    slices, first, last, load = [], None, 0, 0.0
    for index, job in enumerate(jobs):
        if job not in seconds:
            continue
        if first is not None and load >= target and job[1:] != jobs[last][1:]:
            slices.append(range(first, last + 1))
            first, load = None, 0.0
        first, last, load = index if first is None else first, index, load + seconds[job]
    return slices if first is None else [*slices, range(first, last + 1)]
