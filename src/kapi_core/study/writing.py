"""A study written out again, as the report shows it."""

import io
from typing import Any

from ruamel.yaml import YAML

from kapi_core.study.study import Study


def resolved_yaml(study: Study) -> str:
    """A study that gives the same results, with its files expected beside it."""
    task, count = study.task, len(study.seeds)
    files = {key: path.name for key, path in task.files().items()}
    document: dict[str, Any] = study.model_dump(mode="json", exclude_unset=True) | {
        "task": task.model_dump(mode="json", exclude_none=True)
        | {"kind": task.portable_kind}
        | files,
        "seeds": count if study.seeds == tuple(range(1, count + 1)) else list(study.seeds),
    }
    for name, architecture in study.architectures.items():
        document["architectures"][name]["cell"] = architecture.portable_cell
    yaml, text = YAML(typ="safe", pure=True), io.StringIO()
    yaml.default_flow_style, yaml.representer.sort_base_mapping_type_on_output = None, False
    yaml.dump(document, text)
    return text.getvalue()
