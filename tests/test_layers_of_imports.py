"""Imports run one way: a part of kapi_core uses only the parts before it here."""

import ast

from kapi_core.sources import PACKAGE

ORDER = [
    *("errors", "files", "sources", "plugins", "messages", "interrupts", "bundled"),
    *("readers", "verdicts", "report"),
    *("engine", "cells", "settings", "protocols", "cell_check", "model_file", "model"),
    *(
        "tasks",
        "probes",
        "study",
        "jobs",
        "pipeline",
        "use",
        "starting",
        "cli",
        "__main__",
        "__init__",
    ),
]


def test_imports_run_one_way_and_in_the_form_that_fingerprints_follow():
    for path in PACKAGE.rglob("*.py"):
        part = path.relative_to(PACKAGE).parts[0].removesuffix(".py")
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.Import):
                assert not any(alias.name.startswith("kapi_core") for alias in node.names), path
            if isinstance(node, ast.ImportFrom) and (
                node.level or node.module.startswith("kapi_core")
            ):
                _, *module = node.module.split(".")
                is_file = PACKAGE.joinpath(*module).with_suffix(".py").is_file()
                assert not node.level and (is_file or part == "__main__"), (path, node.module)
                assert ORDER.index(module[0]) <= ORDER.index(part), (path, node.module)
