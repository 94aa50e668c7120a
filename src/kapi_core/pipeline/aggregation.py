"""Makes every table of a study from its jobs' results."""

import json
from dataclasses import asdict
from importlib.metadata import version
from typing import Any

import pandas as pd
import pyarrow as pa

from kapi_core.files import write_atomically
from kapi_core.pipeline.data import Data
from kapi_core.pipeline.execution import model_of
from kapi_core.pipeline.gathering import KEY, frame, probe_tables, read_results, score_tables
from kapi_core.pipeline.parquet import write_parquet
from kapi_core.pipeline.plan import Job, Plan
from kapi_core.pipeline.recommendation import recommend
from kapi_core.pipeline.sizes import parameter_rows
from kapi_core.pipeline.stored_tables import FACTS_FILE, remove_tables
from kapi_core.report.facts import Facts
from kapi_core.report.formats import write_tables
from kapi_core.settings import Training
from kapi_core.study.writing import resolved_yaml
from kapi_core.verdicts.rules import Rules
from kapi_core.verdicts.tables import judge

Tables = dict[str, pd.DataFrame]


def aggregate(plan: Plan, data: Data) -> None:
    study = plan.study
    problem = data.problem(study.grid_lengths[-1])
    metric = problem.metric
    rules = study.verdicts.rules(
        higher_is_better=metric.higher_is_better,
        perfect=metric.perfect,
        synthetic=study.task.synthetic,
    )
    parameters = pd.DataFrame(parameter_rows(study, problem.shape))
    tables = {
        "parameters": parameters.astype({"budget": "Int64", "miss": "Int64", "gate_bias": "str"})
    }
    tables |= _baselines(data, rules)
    baselines = dict(zip(study.grid_lengths, tables["baselines"]["baseline"], strict=True))
    tables |= score_tables(read_results(plan, "train"), metric.name, baselines, rules)
    tables |= probe_tables(read_results(plan, "trace"), read_results(plan, "probe"))
    tables |= judge(tables["scores"], rules)
    tables |= _best_model(plan, data, tables["scores"], rules)
    if notes := [{"note": note, "count": count} for note, count in problem.notes.items() if count]:
        tables["notes"] = pd.DataFrame(notes)
    if study.task.earlier_periods:
        tables["periods"] = _periods(plan, data, tables["scores"], rules)
    if study.task.recommendation_tolerance is not None:
        tables["recommendation"] = recommend(tables, rules, study.task.recommendation_tolerance)
    _store(plan, tables, _facts(plan, metric.name, rules, problem.codec))


def _baselines(data: Data, rules: Rules) -> Tables:
    every, strongest = [], []
    for length in data.plan.study.grid_lengths:
        with data.blaming_the_task():
            found = data.task.baselines(data.rows(length), data.problem(length), length)
        best = max(found, key=lambda each: rules.sign * each.score)
        every += [{"length": length, **asdict(each)} for each in found]
        strongest.append({"length": length, "baseline": best.score, "predictor": best.predictor})
    return {
        "baselines": frame(strongest, list(strongest[0])),
        "predictors": frame(every, list(every[0])),
    }


def _best_model(plan: Plan, data: Data, scores: pd.DataFrame, rules: Rules) -> Tables:
    """The run with the best validation score, and what the task shows of it."""
    finished = scores[scores["status"] == "ok"]
    if finished.empty:
        return {}
    best = finished.loc[[(rules.sign * finished["validation_score"]).idxmax()]]
    architecture, seed, length = best[KEY].iloc[0]
    job = Job("train", architecture, int(seed), None if pd.isna(length) else int(length))
    shown = data.task.showcase(model_of(plan, job), data.rows(job.length), data.problem(job.length))
    return {"best": best[[*KEY, "validation_score", "score"]].reset_index(drop=True), **shown}


def _periods(plan: Plan, data: Data, scores: pd.DataFrame, rules: Rules) -> pd.DataFrame:
    """Each architecture's mean score in every test period; the last is the study's own."""
    earlier, rows = read_results(plan, "rolling"), []
    by_run = {
        tuple(row[key] for key in KEY): [*row["scores"], score]
        for row, score in zip(earlier, scores["score"], strict=True)
    }
    for length in plan.study.grid_lengths:
        problems = [*data.task.earlier_problems(data.rows(length), length), data.problem(length)]
        for period, problem in enumerate(problems):
            trivial = data.task.baselines(data.rows(length), problem, length)
            baseline = rules.sign * max(rules.sign * each.score for each in trivial)
            start, end = problem.test_period
            for name in plan.study.architectures:
                score = pd.Series(
                    [by_run[name, seed, length][period] for seed in plan.study.seeds]
                ).mean()
                rows.append([period + 1, start, end, name, length, score, baseline])
    columns = ["period", "start", "end", "architecture", "length", "score", "baseline"]
    return pd.DataFrame(rows, columns=columns).astype({"length": "Int64"})


def _facts(plan: Plan, metric: str, rules: Rules, codec: dict[str, Any]) -> Facts:
    study, trainings = plan.study, plan.study.trainings.values()
    budgets = map(_budget, trainings)
    return Facts(
        name=study.name,
        language=study.language,
        kind=study.task.portable_kind,
        metric=metric,
        rules=rules,
        protocol=", ".join(dict.fromkeys(each.protocol for each in trainings)),
        training="; ".join(dict.fromkeys(budgets)),
        study_yaml=resolved_yaml(study),
        command="kapi run study.yaml",
        versions={package: version(package) for package in ("kapi", "numba", "numpy")},
        data={study.task.files()[key].name: digest for key, digest in plan.data_files.items()},
        step_seconds=codec.get("step_seconds"),
        target=codec.get("target"),
    )


def _budget(training: Training) -> str:
    given = training.model_dump(include={"epochs", "steps"}, exclude_none=True)
    duration = "".join(f"{key} {value}, " for key, value in given.items()) or "default steps, "
    return f"{duration}learning_rate {' / '.join(f'{rate:g}' for rate in training.learning_rate)}"


def _store(plan: Plan, tables: Tables, facts: Facts) -> None:
    remove_tables(plan.folder)  # a table that has left the study must not stay behind
    write_tables(tables, facts, plan.tables)
    write_atomically(
        plan.tables / FACTS_FILE, json.dumps(asdict(facts), indent=1, ensure_ascii=False)
    )
    for name in sorted(tables, key=lambda name: name == plan.scores.stem):
        path, table = (
            plan.tables / f"{name}.parquet",
            pa.Table.from_pandas(tables[name], preserve_index=False),
        )
        others = sorted(plan.tables.iterdir()) if path == plan.scores else []
        companions = {
            other.name: other.read_bytes() for other in others if not other.name.startswith(".")
        }
        metadata = {"pandas": table.schema.metadata[b"pandas"].decode()}  # keeps nullable integers
        write_parquet(path, [table], plan.tables_fingerprint, companions, metadata)
