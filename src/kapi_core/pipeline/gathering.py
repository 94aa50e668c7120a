"""Turns the jobs' results into long tables, in the study's order."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from kapi_core.errors import KapiError
from kapi_core.pipeline.parquet import read_parquet
from kapi_core.pipeline.plan import Job, Plan
from kapi_core.verdicts.rules import Rules, solved_threshold

KEY = ["architecture", "seed", "length"]
STAGES = {"before": "trace", "after": "probe"}
Row = dict[str, Any]


def read_results(plan: Plan, kind: str) -> list[Row]:
    study, rows = plan.study, []
    for architecture in study.architectures:
        for seed in study.seeds:
            for length in study.grid_lengths:
                job = Job(kind, architecture, seed, length)
                if reason := plan.fault(job):
                    raise KapiError(
                        f"job {job}: its result cannot be used ({reason}); run the study again"
                    )
                rows += read_parquet(plan.path(job)).to_pylist()
    return rows


def frame(rows: Sequence[Row], columns: Sequence[str]) -> pd.DataFrame:
    table = pd.DataFrame(list(rows), columns=list(columns))
    return table.astype({"length": "Int64"}) if "length" in table else table


def unnested(rows: Sequence[Row], keys: Sequence[str], lists: dict[str, str]) -> pd.DataFrame:
    """A row for each entry of the rows' lists, which `lists` names by their new columns."""
    counts = [len(row[next(iter(lists.values()))]) for row in rows]
    table = frame(rows, keys).iloc[np.repeat(np.arange(len(rows)), counts)].reset_index(drop=True)
    return table.assign(
        **{
            column: np.array([x for row in rows for x in row[name]])
            for column, name in lists.items()
        }
    )


def score_tables(
    trained: list[Row], metric: str, baselines: dict[int | None, float], rules: Rules
) -> dict[str, pd.DataFrame]:
    for row in trained:
        baseline = baselines[row["length"]]
        threshold = solved_threshold(rules, baseline)
        solved_at = (
            step
            for step, score in zip(row["curve_step"], row["curve_validation_score"], strict=True)
            if threshold is not None and rules.sign * (score - threshold) >= 0
        )
        row.update(metric=metric, baseline=baseline, gain=rules.sign * (row["score"] - baseline))
        row["steps_until_solved"] = next(solved_at, None) if row["status"] == "ok" else None
    columns = [
        *KEY,
        "metric",
        "score",
        "baseline",
        "gain",
        "status",
        "fragile",
        "twin_low",
        "twin_high",
    ]
    columns += [
        "validation_score",
        "learning_rate",
        "steps",
        "steps_until_solved",
        "weights_sha256",
    ]
    curve = {
        name: f"curve_{name}"
        for name in ("step", "train_loss", "validation_loss", "validation_score")
    }
    return {
        "scores": frame(trained, columns).astype(
            {"steps_until_solved": "Int64", "weights_sha256": "str"}
        ),
        "curves": unnested(trained, KEY, curve),
    }


def probe_tables(before: list[Row], after: list[Row]) -> dict[str, pd.DataFrame]:
    trace = frame(before, [*KEY, "trace"])
    trace["trained_trace"] = [row.get("trace", np.nan) for row in after]
    runs = trace.groupby(["architecture", "seed"], sort=False)[["trace", "trained_trace"]]
    retention = runs.last(skipna=False) / runs.first(skipna=False).where(lambda first: first > 0)
    retention = retention.set_axis(["retention", "trained_retention"], axis=1)
    if trace["length"].nunique() < 2:  # nothing to compare the trace with
        retention[:] = np.nan

    probed = [
        row | {"stage": stage}
        for stage, rows in zip(STAGES, (before, after), strict=True)
        for row in rows
        if "lag" in row
    ]
    by_gate = [
        row | {"gate": gate, "values": values}
        for row in probed
        for gate, values in zip(row["gate"], row["gate_values"], strict=True)
    ]
    gate_key = ["architecture", "length", "stage", "gate"]
    gates = unnested(by_gate, gate_key, {"step": "lag", "value": "values"})
    return {
        "trace": trace,
        "retention": retention.reset_index(),
        "decay": frame(probed, [*KEY, "stage", "factor", "half_life"]),
        "gradients": unnested(probed, [*KEY, "stage"], {"lag": "lag", "norm": "norm"}),
        "gates": gates.groupby(
            [*gate_key, "step"], sort=False, dropna=False, as_index=False
        ).mean(),
    }
