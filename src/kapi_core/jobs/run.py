"""One point of a study's grid."""

from dataclasses import dataclass

from kapi_core.engine.blueprint import Blueprint
from kapi_core.engine.buffers import Parameters
from kapi_core.protocols import blueprint_for, initial_weights
from kapi_core.settings import Architecture, Training
from kapi_core.tasks.task import Problem


@dataclass(frozen=True)
class Run:
    architecture: Architecture
    training: Training
    seed: int
    length: int | None
    kind: str
    problem: Problem

    def untrained(self) -> tuple[Blueprint, Parameters]:
        blueprint = blueprint_for(self.architecture, self.problem.shape, self.training.precision)
        longest, protocol = self.problem.train.inputs.longest, self.training.protocol
        return blueprint, initial_weights(
            blueprint, self.architecture, protocol, self.seed, longest
        )
