"""The JSON Schema of a study, for editors. `make schema` writes it to workflow/schemas/."""

import json
from typing import Any

from pydantic.json_schema import models_json_schema

from kapi_core.study.study import Study
from kapi_core.tasks.catalogue import KINDS, find_task


def study_schema() -> dict[str, Any]:
    tasks = {kind: find_task(kind) for kind in KINDS}
    _, schema = models_json_schema([(model, "validation") for model in (Study, *tasks.values())])
    definitions = schema["$defs"]
    study = definitions.pop("Study")
    del definitions["Task"]
    for kind, task in tasks.items():
        definitions[task.__name__]["properties"]["kind"] = {"const": kind}
    own = {"properties": {"kind": {"type": "string", "pattern": r"\.py:\w+$"}}, "required": ["kind"]}
    choices = [{"$ref": f"#/$defs/{task.__name__}"} for task in tasks.values()]
    study["properties"]["task"] = {"anyOf": [*choices, own]}
    study["required"].remove("name")  # the file's own name will do
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", **study, "$defs": definitions}


if __name__ == "__main__":
    print(json.dumps(study_schema(), indent=2))
