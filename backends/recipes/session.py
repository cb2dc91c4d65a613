"""Runs `executorch.export` in three parts, so that a failure is pinned to one of our stages.

A `Recipe` makes a fresh `ExportRecipe`: its partitioners and quantizers keep state.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

Recipe = Callable[[], Any]


def quantize(recipe: Recipe, method: Any, calls: Sequence[Any]) -> Any:
    """The recipe exports with the first of the calls, and calibrates with them all."""
    import copy

    from executorch.export import StageType

    examples = [positional(call) for call in (method.example, *calls)]
    # Calibrating must not move the state of the module that is the reference.
    module = copy.deepcopy(method.module)
    stages = [StageType.SOURCE_TRANSFORM, StageType.QUANTIZE]
    session = run(recipe, stages, {"forward": module}, {"forward": examples}, {})
    return session.get_stage_artifacts()[StageType.QUANTIZE].data["forward"]


def lower(recipe: Recipe, exported: Mapping[str, Any]) -> Any:
    from executorch.export import StageType

    modules = {name: method.module for name, method in exported.items()}
    examples = {name: [positional(method.example)] for name, method in exported.items()}
    shapes = {name: method.dynamic_shapes for name, method in exported.items()}
    stages = [StageType.TORCH_EXPORT, StageType.TO_EDGE_TRANSFORM_AND_LOWER]
    if getattr(recipe().lowering_recipe, "edge_manager_transform_passes", None):
        stages.append(StageType.EDGE_PROGRAM_MANAGER_TRANSFORM)
    return run(recipe, stages, modules, examples, shapes).get_edge_program_manager()


def serialize(recipe: Recipe, edge: Any) -> Any:
    return edge.to_executorch(recipe().executorch_backend_config)


def run(recipe: Recipe, stages: list[Any], modules: Any, examples: Any, shapes: Any) -> Any:
    from executorch.export import export

    part = recipe()
    part.pipeline_stages = stages
    return export(modules, examples, part, dynamic_shapes=shapes)


def positional(call: Any) -> tuple[Any, ...]:
    if call.kwargs:
        raise TypeError("executorch.export takes no keyword inputs")
    return tuple(call.args)
