"""Digests of code and settings: what decides whether a kernel or a result is still valid."""

import hashlib
import json
import re
from functools import cache
from pathlib import Path

PACKAGE = Path(__file__).parent
_IMPORT = re.compile(r"^\s*from kapi_core\.([\w.]+) import ", re.MULTILINE)


def digest(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()


@cache
def source_digest(path: Path) -> str:
    """Covers a Python file and every kapi module that it imports, however indirectly.

    Only the text counts: paths, times and line endings do not.
    """
    texts: dict[Path, str] = {}
    waiting = [path]
    while waiting:
        file = waiting.pop()
        if file not in texts:
            texts[file] = file.read_text(encoding="utf-8")
            modules = (
                PACKAGE / f"{name.replace('.', '/')}.py" for name in _IMPORT.findall(texts[file])
            )
            waiting += [module for module in modules if module.is_file()]
    return digest(sorted(texts.values()))
