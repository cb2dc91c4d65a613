"""The shortcut that puts off generating a graph module's Python code."""

import functools
from typing import Any

import torch
from torch.fx import GraphModule


def generate_code_on_demand() -> None:
    """Every pass regenerates its graph's Python code, which is almost never run."""
    recompile, reduce = GraphModule.recompile, GraphModule.__reduce__
    generated = ("forward", "_code", "_lineno_map", "_prologue_start")

    class Pending:
        """Stands in a module's own class for what generating the code sets."""

        def __init__(self, module: Any, name: str) -> None:
            self._module, self._name = module, name

        def __get__(self, instance: Any, owner: Any) -> Any:
            generate(self._module)
            return getattr(owner if instance is None else instance, self._name)

    class PendingCode:
        def __init__(self, module: Any) -> None:
            self._generate = functools.cache(lambda: generate(module))

        def __getattr__(self, name: str) -> Any:
            return getattr(self._generate(), name)

    def generate(module: Any) -> Any:
        for name in generated:
            if isinstance(vars(type(module)).get(name), Pending):
                delattr(type(module), name)
        return recompile(module)

    def postpone(module: Any) -> Any:
        if type(module.graph._codegen) is not torch.fx.graph.CodeGen:
            return generate(module)
        for name in generated:
            if name != "forward":
                vars(module).pop(name, None)
            setattr(type(module), name, Pending(module, name))
        module._recompile_submodules()
        return PendingCode(module)

    def reduce_with_code(module: Any) -> Any:
        generate(module)
        return reduce(module)

    GraphModule.recompile, GraphModule.__reduce__ = postpone, reduce_with_code
