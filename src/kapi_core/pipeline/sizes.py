"""The rows of the parameters table."""

from typing import Any

from kapi_core.engine.data import Shape
from kapi_core.protocols import blueprint_for
from kapi_core.study.study import Study


def parameter_rows(study: Study, shape: Shape) -> list[dict[str, Any]]:
    rows = []
    for name, network in study.architectures.items():
        blueprint = blueprint_for(network, shape, "float32")
        bias = network.gate_bias if network.gate_bias == "chrono" else f"{network.gate_bias:g}"
        rows.append(
            {
                "architecture": name,
                "cell": network.portable_cell,
                "hidden": blueprint.hidden,
                "layers": network.layers,
                "bidirectional": network.bidirectional,
                "parameters": blueprint.parameter_count,
                "budget": network.budget,
                "miss": network.budget and blueprint.parameter_count - network.budget,
                "state_size": blueprint.state_size,
                "gate_bias": bias if blueprint.cell.keep else None,
            }
        )
    return rows
