"""From a user's file to the text of a study that is known to run."""

import os
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from kapi_core.errors import KapiError, suggestion
from kapi_core.protocols import blueprint_for
from kapi_core.readers.table import read_table
from kapi_core.readers.textfile import check_file
from kapi_core.settings import Architecture
from kapi_core.starting.draft import Draft, Hints, counted, line, listed
from kapi_core.starting.files import KINDS, draft_other
from kapi_core.starting.forecast import describe, draft_forecast
from kapi_core.starting.recognise import counts_rows, kind_of_table, kind_of_text
from kapi_core.tasks.catalogue import find_task
from kapi_core.tasks.kinds.forecast import ForecastProblem
from kapi_core.tasks.task import Problem
from kapi_core.verdicts.rules import fewest_seeds

_FEWEST_SEEDS = 5
_SMALL = {"cell": "gru", "hidden": 4}


@dataclass(frozen=True)
class Start:
    study: str
    found: list[str]
    warnings: list[str]


def start_from(hints: Hints, out: Path) -> Start:
    kind, draft = _draft(hints)
    problem = _rehearse(kind, draft, hints.path)
    channels = problem.codec.get("channels", [])
    if counters := [name for name in draft.counters if name in channels and channels[1:]]:
        draft.task["features"] = [name for name in channels if name not in counters]
        draft.found.append(f"Left out: {listed(counters)} (counts the rows).")
        problem = _rehearse(kind, draft, hints.path)
    if isinstance(problem, ForecastProblem):
        describe(draft, problem)
    elif labels := problem.codec.get("labels"):
        draft.found.append(f"{len(labels):,} classes: {listed(labels)}.")
    if kind == "series":
        steps = " to ".join(map(str, dict.fromkeys(problem.codec["steps"])))
        draft.found.append(f"A series has {steps} steps of {listed(problem.codec['channels'], 6)}.")
    if notes := [f"{note} {count:,}" for note, count in problem.notes.items() if count]:
        draft.found.append(f"Counted: {', '.join(notes)}.")
    elif kind == "forecast":
        draft.found.append("No gaps and no missing values.")
    sizes = [f"{len(part):,}" for part in (problem.train, problem.validation, problem.test)]
    draft.found.append(
        f"A {kind} task: {sizes[0]} training, {sizes[1]} validation and {sizes[2]} test examples."
    )
    return Start(_study(kind, draft, problem, out), draft.found, list(problem.warnings))


def _draft(hints: Hints) -> tuple[str, Draft]:
    check_file(hints.path, 4 * 10**9)
    if hints.kind and hints.kind not in KINDS:
        raise KapiError(f"--kind {hints.kind}: is not for files; {suggestion(hints.kind, KINDS)}")
    kind = hints.kind or (None if "time" in hints.keys else kind_of_text(hints.path))
    if not hints.kind and kind == "text" and hints.keys:  # plain text has no columns to name
        kind = None
    if kind not in (None, "forecast"):
        return kind, draft_other(kind, hints)
    frame = read_table(hints.path, infer=False, **hints.only("missing", "decimal", "sheet"))
    kind = kind or kind_of_table(frame, hints)
    draft = draft_forecast(frame, hints) if kind == "forecast" else draft_other(kind, hints)
    if kind == "series" and "features" not in hints.keys:
        draft.counters = [name for name in frame if counts_rows(frame[name])]
    shape = f"{counted(len(frame), 'row')} of {counted(frame.shape[1], 'column')}"
    draft.found.insert(0, f"{shape}: {listed(list(frame.columns), 15)}.")
    return kind, draft


def _rehearse(kind: str, draft: Draft, path: Path) -> Problem:
    """Reads the data as a run will, so that a fault shows now."""
    task_class = find_task(kind)
    if strays := [key for key in draft.task if key not in task_class.model_fields]:
        option = strays[0].replace("_", "-")
        raise KapiError(f"{path}: is taken as a {kind} task, which has no --{option}; see `kind`")
    try:
        task = task_class(kind=kind, **draft.task)
    except ValidationError as invalid:
        error = invalid.errors()[0]
        cause = error["msg"].removeprefix("Value error, ")
        raise KapiError(f"--{error['loc'][0]}: {cause}" if error["loc"] else cause) from invalid
    return task.problem(task.rows(None), None)


def _study(kind: str, draft: Draft, problem: Problem, out: Path) -> str:
    data = next(value for value in draft.task.values() if isinstance(value, Path))
    lines = [
        "# Run it with `kapi run`. Edit it and run it again: only what changed is redone.",
        line("name", _name(data if out.stem == "study" else out), "its folder under results/"),
        "task:",
        line("  kind", kind),
    ]
    for key, value in draft.task.items():
        value = _seen_from(out, value) if isinstance(value, Path) else value
        lines.append(line(f"  {key}", value, draft.comments.get(key, "")))
    if draft.lengths:
        lines.append(line("lengths", draft.lengths, "steps of history to try"))
    lines += _networks(kind, draft, problem)
    if draft.steps:
        lines.append(line("training", {"steps": draft.steps}))
    return "\n".join(lines) + "\n"


def _networks(kind: str, draft: Draft, problem: Problem) -> list[str]:
    lstm: dict[str, Any] = {"cell": "lstm", **draft.network}
    if not draft.compares:
        advice = "to compare architectures, add one and use 5 seeds"
        return [line("seeds", 1, advice), "architectures:", line("  lstm", lstm)]
    budget = blueprint_for(Architecture(**lstm), problem.shape, "float32").parameter_count
    rest = {key: value for key, value in draft.network.items() if key != "hidden"}
    seeds = max(fewest_seeds(max(len(draft.lengths), 1), 0.05), _FEWEST_SEEDS)
    lines = [
        line("seeds", seeds, "runs of each; enough to name a winner"),
        f"{'architectures:':<30}  # equal budgets of parameters make a fair comparison",
        *(line(f"  {c}", {"cell": c, "budget": budget, **rest}) for c in ("gru", "lstm")),
    ]
    if kind == "forecast":
        lines.append(line("  small", _SMALL, "is a far smaller one enough?"))
        lines.append(line("verdicts", {"pairs": [["gru", "lstm"]]}))
    return lines


def _name(path: Path) -> str:
    stem = re.sub(r"(?i)[-_.](train|test)(?![a-z]).*", "", path.stem)
    return re.sub(r"\W+", "-", stem).strip("-_")[:60].strip("-") or "study"


def _seen_from(study: Path, file: Path) -> str:
    """Relative where the file is near, so that the two can move together."""
    folder = study.parent.resolve()
    for spelling in (file.absolute(), file.resolve()):
        relative = Path(os.path.relpath(spelling, folder))
        if relative.parts.count("..") <= 1 and (folder / relative).resolve() == file.resolve():
            return relative.as_posix()
    return file.resolve().as_posix()
