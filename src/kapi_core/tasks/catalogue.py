"""Finds a task by its kind: a file in kinds/, or a user's `file.py:Name`."""

from importlib import import_module
from pathlib import Path
from typing import Any

from pydantic import ValidationInfo

from kapi_core.errors import suggestion
from kapi_core.plugins import is_plugin, load_plugin, plugin_file
from kapi_core.settings import resolve_plugin
from kapi_core.tasks.task import Task

_FOLDER = Path(__file__).parent / "kinds"
KINDS = sorted({file.stem for file in _FOLDER.glob("*.py")} - {"__init__"})


def task_file(kind: str) -> Path:
    return plugin_file(kind) if is_plugin(kind) else _FOLDER / f"{kind}.py"


def find_task(kind: str) -> type[Task]:
    if is_plugin(kind):
        return load_plugin(kind, Task)
    if kind not in KINDS:
        raise ValueError(f"unknown kind '{kind}'; {suggestion(kind, [*KINDS, 'file.py:Name'])}")
    module = import_module(f"{__package__}.kinds.{kind}")
    classes = (each for each in vars(module).values() if isinstance(each, type))
    return next(
        each for each in classes if issubclass(each, Task) and each.__module__ == module.__name__
    )


def parse_task(given: dict[str, Any], info: ValidationInfo) -> Task:
    kind = given.get("kind")
    if not isinstance(kind, str):
        raise ValueError(f"needs a kind: {', '.join(KINDS)} or file.py:Name")
    kind = resolve_plugin(kind, info) if is_plugin(kind) else kind.lower()
    return find_task(kind).model_validate({**given, "kind": kind}, context=info.context)
