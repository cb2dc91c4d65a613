"""The shortcuts that every flow takes. A backend keeps its own in its folder."""

import functools
import gc
from typing import Any

import torch

from etconform.harness.patches import decompositions, graph_code
from etconform.harness.shortcut import Shortcut, has_operator


def _patch_module_in_place() -> None:
    """Each trace replaces `Module.__call__` and `__getattr__`, and Python then rewrites the slots
    of thousands of subclasses. One Python function for another leaves those slots as they are."""
    patch = torch.fx._symbolic_trace._PatchedFnSetAttr
    [attributes] = gc.get_referents(vars(torch.nn.Module))

    def assign(owner: Any, name: str, function: Any) -> None:
        if owner is torch.nn.Module and name in ("__call__", "__getattr__"):
            attributes[name] = function
            # Setting any plain attribute drops Python's cached look-ups.
            owner.dump_patches = owner.dump_patches
        else:
            setattr(owner, name, function)

    patch.patch = lambda self: assign(self.frame_dict, self.fn_name, self.new_fn)
    patch.revert = lambda self: assign(self.frame_dict, self.fn_name, self.orig_fn)


def _share_empty_random_state() -> None:
    """Each trace makes twelve fake tensors to say that no random state is set."""
    from torch._decomp.decompositions_for_rng import PhiloxState

    unset = vars(PhiloxState())
    PhiloxState.reset = lambda self: self.__dict__.update(unset)


def _parse_schemas_once() -> None:
    """Lowering parses the same operator schemas again and again, into frozen values."""
    from torchgen.model import FunctionSchema

    FunctionSchema.parse = staticmethod(functools.cache(FunctionSchema.parse))


def _remember_type_hints() -> None:
    """Serializing evaluates a class's annotations for each of its objects."""
    from executorch.exir._serialize import _dataclass

    _dataclass.get_type_hints = functools.cache(_dataclass.get_type_hints)


def _skip_training_patterns() -> None:
    """Converting any model with a batch norm exports dozens of patterns of quantization-aware
    training, each of which holds a square root."""
    from torchao.quantization.pt2e import qat_utils

    fold = qat_utils._fold_conv_bn_qat_helper

    def fold_if_present(module: Any, *args: Any, **kwargs: Any) -> Any:
        if has_operator(module, "sqrt.default"):
            return fold(module, *args, **kwargs)
        # What is left of the function when nothing matches.
        module.graph.eliminate_dead_code()
        qat_utils._duplicate_dequantize_node(module)
        module.recompile()
        qat_utils._remove_extra_dequantize(module)
        return module

    qat_utils._fold_conv_bn_qat_helper = fold_if_present


# The digests are of torch 2.15.0 with executorch 1.6.0, and of 2.14.1 with 1.5.1.
SHORTCUTS = [
    Shortcut(
        decompositions.remember_composite_operators,
        [
            "torch._export.utils:_collect_all_valid_cia_ops",
            "torch._export.utils:_collect_all_valid_cia_ops_for_namespace",
            "torch.export.exported_program:_split_decomp_table_to_cia_and_python_decomp",
        ],
        {"ae252e2d37d3"},
    ),
    Shortcut(
        decompositions.remember_decomposition_table,
        [
            "executorch.exir.program._program:_default_decomposition_table",
            "torch.export.decomp_utils:CustomDecompTable.copy",
        ],
        {"ae86b7723971", "44361d264dd2"},
    ),
    Shortcut(
        decompositions.reuse_kernel_overrides,
        [
            "torch.export.exported_program:_override_composite_implicit_decomp",
            "torch._ops:OperatorBase.py_impl",
            "torch._subclasses.fake_impls:register_op_impl",
        ],
        {"7eea6a9cb39b"},
    ),
    Shortcut(
        decompositions.skip_idle_decompositions,
        [
            "executorch.exir.program._program:_gen_edge_manager_for_partitioners",
            "torch.export.exported_program:ExportedProgram.run_decompositions",
        ],
        {"0e61e9cdf821", "ccf255650642"},
    ),
    Shortcut(
        graph_code.generate_code_on_demand,
        [f"torch.fx:GraphModule.{name}" for name in ("__new__", "__reduce__", "recompile")],
        {"ffffe1c143ca"},
    ),
    Shortcut(
        _patch_module_in_place,
        [f"torch.fx._symbolic_trace:_PatchedFnSetAttr.{name}" for name in ("patch", "revert")],
        {"cfad665272f4"},
    ),
    Shortcut(_parse_schemas_once, ["torchgen.model:FunctionSchema"], {"44abbbb3ff52"}),
    Shortcut(_remember_type_hints, ["executorch.exir._serialize._dataclass:"], {"a3094e2b2494"}),
    Shortcut(
        _skip_training_patterns,
        [
            f"torchao.quantization.pt2e.qat_utils:{name}"
            for name in (
                "_fold_conv_bn_qat",
                "_fold_conv_bn_qat_helper",
                "_get_quantized_qat_conv_bn_pattern",
            )
        ],
        {"7a6ad760c891"},
    ),
    Shortcut(
        _share_empty_random_state,
        ["torch._decomp.decompositions_for_rng:PhiloxState.reset"],
        {"2c6900bfe020"},
    ),
]
