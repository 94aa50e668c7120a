"""First studies for labelled series and for the kinds that read text."""

import re
from glob import escape
from pathlib import Path
from typing import Any

from kapi_core.errors import KapiError
from kapi_core.starting.draft import Draft, Hints
from kapi_core.starting.recognise import first_lines

_PARTS = {
    "train": ("train",),
    "validation": ("dev", "validation", "valid", "val"),
    "test": ("test",),
}
_PART_IN_NAME = re.compile(r"(?i)(?<![a-z])(train|test)(?![a-z])")
_LONGEST_ITEM = 80  # characters in a line of a list, such as names
_NETWORKS: dict[str, dict[str, Any]] = {
    "series": {"hidden": 16},
    "text": {"hidden": 128},
    "sentences": {"hidden": 16, "embedding": 16, "dropout": 0.3},
    "tagging": {"hidden": 32, "embedding": 32, "bidirectional": True},
    "pairs": {"hidden": 64, "embedding": 32, "bidirectional": True, "attention": True},
    "captions": {"hidden": 32},
}
KINDS = ("forecast", *_NETWORKS)


def draft_other(kind: str, hints: Hints) -> Draft:
    files = {"path": hints.path} if kind == "text" else _files(hints.path, kind != "series")
    draft = Draft({**files, **hints.keys}, network=_NETWORKS[kind])
    draft.compares = kind not in ("text", "pairs")
    if len(files) > 1:
        named = ", ".join(f"{path.name} for {part}" for part, path in files.items())
        draft.found.append(f"Its parts are {named}.")
    elif kind != "text":
        draft.comments["path"] = "parts of it are held out for validation and test"
    if kind == "text":
        lines = first_lines(hints.path)
        is_list = len(lines) > 1 and all(0 < len(text) <= _LONGEST_ITEM for text in lines)
        draft.task = {**files, "unit": "char", "lines": is_list, **hints.keys}
        draft.comments = {"unit": "or word", "lines": "whether each line stands alone"}
    if kind in ("pairs", "sentences", "tagging"):
        draft.task |= {key: _column(hints.keys[key]) for key in hints.only("source", "target")}
    if kind == "tagging" and "target" in draft.task:
        draft.task["column"] = draft.task.pop("target")
    return draft


def _column(given: str | list[str]) -> object:
    if isinstance(given, list):
        return [_column(each) for each in given]
    return int(given) if given.isdecimal() else given


def _files(path: Path, takes_validation: bool) -> dict[str, Path]:
    """X_TRAIN.ts brings X_TEST.ts, and x-train.conllu its x-dev and x-test."""
    *_, found = None, *_PART_IN_NAME.finditer(path.name)
    if found is None:
        return {"path": path}
    before, after = path.name[: found.start()], path.name[found.end() :]
    siblings = sorted(each for each in path.parent.glob(f"{escape(before)}*") if each.is_file())
    files = {}
    for part, words in _PARTS.items():
        start = re.compile(rf"(?i)({'|'.join(words)})(?![a-z])")
        twins = [each for each in siblings if start.match(each.name, len(before))]
        twins = [each for each in twins if each.name.endswith(after)] or [
            each for each in twins if each.suffix == path.suffix
        ]
        if part == found[1].lower():
            files[part] = path
        elif len(twins) == 1 and (takes_validation or part != "validation"):
            files[part] = twins[0]
        elif len(twins) > 1 and part == "train":
            raise KapiError(f"{path}: several files could be its training part; name that one")
    return files if {"train", "test"} <= files.keys() else {"path": path}
