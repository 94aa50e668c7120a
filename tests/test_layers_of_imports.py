"""Imports run one way: a part of kapi_core uses only the parts before it here."""

import ast

import pytest

from kapi_core.sources import PACKAGE, source_digest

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
                assert module and not node.level, (path, node.module)
                assert ORDER.index(module[0]) <= ORDER.index(part), (path, node.module)


@pytest.mark.parametrize(
    "line",
    [
        "from kapi_core.readers.workbook import anything",
        "from kapi_core.readers import workbook",
        "    from kapi_core.readers import (\n        names,\n        workbook,\n    )",
    ],
)
def test_a_fingerprint_follows_every_form_of_import(tmp_path, monkeypatch, line):
    def digest_with(folder, text):
        (folder / "readers").mkdir(parents=True)
        (folder / "readers" / "workbook.py").write_text(text)
        (folder / "user.py").write_text(line)
        monkeypatch.setattr("kapi_core.sources.PACKAGE", folder)
        return source_digest(folder / "user.py")

    first = digest_with(tmp_path / "a", "x = 1")
    assert digest_with(tmp_path / "b", "x = 1") == first != digest_with(tmp_path / "c", "x = 2")
