"""The table of the private names of torch, torchao and ExecuTorch that etconform uses.

Each is an attribute of this module, and is looked up on first use, so that importing this imports
none of them. One that the installed release lacks raises `InternalError`. So look it up outside
any `try` that would take that error for the case's.
"""

import contextlib
import operator
import pkgutil
from collections.abc import Callable, Iterator
from typing import Any

from etconform.harness import machine
from etconform.harness.errors import InternalError

_SERIALIZE = "executorch.exir._serialize"

# As "module:attribute".
NAMES = {
    "pytree": "torch.utils._pytree:",
    "OpOverload": "torch._ops:OpOverload",
    "HigherOrderOperator": "torch._ops:HigherOrderOperator",
    "TorchDispatchMode": "torch.utils._python_dispatch:TorchDispatchMode",
    "disable_current_modes": "torch.utils._python_dispatch:_disable_current_modes",
    "COMPOSITE": "torch._C:DispatchKey.CompositeImplicitAutograd",
    "all_operator_names": "torch._C:_dispatch_get_all_op_names",
    "aten_composites": "torch._export.utils:_collect_all_valid_cia_ops_for_aten_namespace",
    "check": "torch:_check",
    "neg_view": "torch:_neg_view",
    "unsafe_view": "torch:ops.aten._unsafe_view.default",
    "fx_config": "torch.fx.experimental._config:",
    "check_input_constraints": "torch._export.utils:_check_input_constraints_for_graph",
    "combine_args": "torch.export.dynamic_shapes:_combine_args",
    "map_dynamic_shapes": "torch.export.dynamic_shapes:_tree_map_with_path",
    "load_pt2": "torch.export.pt2_archive._package:load_pt2",
    "dialects": "executorch.exir.dialects._ops:ops",
    "EdgeOpOverload": "executorch.exir.dialects.edge._ops:EdgeOpOverload",
    "Cord": f"{_SERIALIZE}._cord:Cord",
    "DataPayload": f"{_SERIALIZE}.data_serializer:DataPayload",
    "deserialize_pte_binary": f"{_SERIALIZE}._program:deserialize_pte_binary",
    "flatbuffer_to_program": f"{_SERIALIZE}._flatbuffer_program:_flatbuffer_to_program",
    "program_to_flatbuffer": f"{_SERIALIZE}._flatbuffer_program:_program_to_flatbuffer",
    "reset_threadpool": "executorch.extension.pybindings.portable_lib:_unsafe_reset_threadpool",
}
# Functions that read an attribute of an object. Each is given as that attribute of a specimen.
GETTERS = {
    "schema_of": "torch:ops.aten.add.Tensor._schema",
    "version_of": "torch:Tensor._version",
    "aten_operator_of": "executorch.exir.dialects._ops:ops.edge.aten.add.Tensor._op",
}
# Functions that make a dataclass with one field set.
MAKERS = {
    "unchecked_edge_config": ("executorch.exir:EdgeCompileConfig._check_ir_validity", False),
    "empty_annotation": (
        "torchao.quantization.pt2e.quantizer:QuantizationAnnotation._annotated",
        True,
    ),
}
# Others may replace these, so they are looked up anew each time, with `find` or `patched`.
DEFINITIONS = "torch.library:_defs"
KERNELS = "torch.library:_impls"
DECOMPOSITIONS = "torch._decomp:decomposition_table"
NAMESPACES = "torch:ops._dir"
BEGIN_LOWERING = "executorch.exir.program._program:_gen_edge_manager_for_partitioners"
# Each torch.nn.Module keeps its state in these.
_MODULE_STATE = ("_parameters", "_buffers", "_non_persistent_buffers_set", "_modules")


def __getattr__(name: str) -> Any:
    if name in NAMES:
        value = find(NAMES[name])
    elif name in GETTERS:
        value = operator.attrgetter(_owner_and_attribute(GETTERS[name])[1])
    elif name in MAKERS:
        value = _maker(*MAKERS[name])
    else:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    # Python calls this function only for what the module lacks.
    globals()[name] = value
    return value


def find(path: str) -> Any:
    try:
        return pkgutil.resolve_name(path)
    except (ImportError, AttributeError) as error:
        raise absent(path, str(error)) from error


def absent(path: str, cause: str) -> InternalError:
    """The error for any name that a release has moved or dropped."""
    name = path.replace(":", ".").removesuffix(".")
    package = name.partition(".")[0]
    release = machine.version(package) or "(not installed)"
    return InternalError(f"etconform needs {name}, which {package} {release} lacks: {cause}")


@contextlib.contextmanager
def patched(path: str, wrap: Callable[[Any], Any]) -> Iterator[None]:
    """For a while, a function or a method is what `wrap` makes of it."""
    owner, attribute = _owner_and_attribute(path)
    original = getattr(owner, attribute)
    setattr(owner, attribute, wrap(original))
    try:
        yield
    finally:
        setattr(owner, attribute, original)


def registrations() -> list[object]:
    """It changes when an operator, a kernel, a library or a decomposition is registered."""
    tables = map(find, (DEFINITIONS, KERNELS, "torch:ops.loaded_libraries"))
    return [*map(len, tables), *find(DECOMPOSITIONS).values()]


def share_state(module: Any, other: Any) -> None:
    """Gives `other` the module's parameters, buffers and children, under the same names."""
    for part in _MODULE_STATE:
        if part not in vars(other):
            raise absent(f"torch.nn:Module.{part}", "a module has no such attribute")
        vars(other)[part] = vars(module)[part]


def _owner_and_attribute(path: str) -> tuple[Any, str]:
    find(path)
    module, _, attributes = path.partition(":")
    owner, _, attribute = attributes.rpartition(".")
    return find(f"{module}:{owner}"), attribute


def _maker(path: str, value: Any) -> Callable[[], Any]:
    kind, field = _owner_and_attribute(path)
    return lambda: kind(**{field: value})
