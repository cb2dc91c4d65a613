"""Binds Python imports and library `deps` to the table of what each package may use."""

import ast
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path, PurePosixPath

import pytest

# What a top-level folder's libraries may use beside their own folder. Tests may use anything.
MAY_USE = {
    "harness": (),
    "suites": ("harness",),
    "backends": ("harness",),
    "reporting": (
        "harness.baselines.baseline",
        "harness.cost.anatomy",
        "harness.costs",
        "harness.cpu",
        "harness.files",
        "harness.result",
        "harness.stats",
        "harness.tier",
        "harness.units",
    ),
    "devtools_compare": ("harness",),
    "language_models": ("harness",),
    "tools": ("harness", "suites", "backends", "reporting", "devtools_compare", "language_models"),
}
# Within a folder, imports point one way: each module may use those of the layers before its own.
# A name stands for the modules of that package which no longer name claims.
LAYERS = [
    "harness harness.verdict.expected harness.verdict.precision harness.verdict.raw"
    " harness.patches.private harness.processors.known harness.cost.anatomy harness.workers.quiet",
    "harness.patches",
    "harness.graph",
    "harness.authoring",
    "harness.faults",
    "harness.verdict",
    "harness.baselines",
    "harness.executors",
    "harness.processors",
    "harness.workers",
    "harness.dependencies",
    "harness.bundle",
    "harness.cache",
    "harness.stages",
    "harness.cost",
    "harness.explore",
    "harness.segments",
    "harness.sources",
    "harness.checks",
    "harness.pipeline",
    "harness.scheduling",
    "harness.diagnose",
    "harness.running",
    "harness.repair",
    "harness.reducer",
    "harness.triage",
    "harness.fuzzer",
    "reporting",
    "reporting.results",
    "reporting.analysis",
    "reporting.formats",
    "tools.driver",
    "tools.api",
    "tools",
    "tools.cli",
    "tools.benchmarks",
]
MODULE_MACROS = ("py_module", "py_benchmark")
FOLDER_MACROS = ("py_package", "suite_package", "backend_package")
ONE_CALLER = {
    "to_edge_transform_and_lower": "harness.stages.lower",
    "executor.load": "harness.execute",
}
VERDICT = "harness.checks.verdict"
# They read or show what the verdict decided, so they may name a pass, but still change no result.
READERS_OF_RESULTS = ("harness.baselines.baseline", "reporting", "tools.driver.recorded")
# Run by path, outside the `etconform` package, so they have no library.
SCRIPTS = ("tools.setup", "tools.starlark")


THEIRS = ("torch", "torchao", "torchgen", "executorch")
# It runs in another environment, where it cannot import our patches.
ELSEWHERE = "harness.executors.runtime_server"
MAY_USE_PRIVATE_NAMES = ("harness.patches", "backends", "suites", "tools.benchmarks", ELSEWHERE)
# These find a frame by its function's name, or read its variables.
FRAME_DETAILS = ("f_locals", "co_name")
# It reads those of Python's `deepcopy`.
READS_OTHER_FRAMES = ("harness.stages.reference",)


def within(module: str, *packages: str) -> bool:
    return any(f"{module}.".startswith(f"{package}.") for package in packages)


def is_test(module: str) -> bool:
    return module.endswith(("_test", ".conftest"))


def allowed(user: str, used: str) -> bool:
    top = user.partition(".")[0]
    return within(used, top, *MAY_USE[top])


@dataclass(frozen=True)
class Target:
    """One call of a macro in a BUILD file."""

    macro: str
    package: str
    name: str
    deps: tuple[str, ...]

    @property
    def label(self) -> str:
        return f"//{self.package}:{self.name}"

    @property
    def module(self) -> str:
        """The module or package that it holds."""
        path = self.package if self.macro in FOLDER_MACROS else f"{self.package}/{self.name}"
        return path.replace("/", ".")


def full_label(label: str, package: str) -> str:
    if label.startswith(":"):
        return f"//{package}{label}"
    return label if ":" in label else f"{label}:{PurePosixPath(label).name}"


@dataclass
class Tree:
    """A checkout. Our modules are named without the `etconform.` in front."""

    root: Path

    def files(self, pattern: str) -> list[Path]:
        return sorted(path for top in MAY_USE for path in (self.root / top).rglob(pattern))

    @cached_property
    def modules(self) -> dict[str, Path]:
        names = {path: path.relative_to(self.root).with_suffix("") for path in self.files("*.py")}
        return {".".join(name.parts).removesuffix(".__init__"): p for p, name in names.items()}

    @cached_property
    def imports(self) -> dict[str, set[str]]:
        """The full name of everything that each module imports, in functions too."""
        return {module: set(self.read_imports(path)) for module, path in self.modules.items()}

    def read_imports(self, path: Path) -> Iterator[str]:
        package = ("etconform", *path.relative_to(self.root).parent.parts)
        for node in ast.walk(ast.parse(path.read_bytes(), path)):
            if isinstance(node, ast.Import):
                yield from (alias.name for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                base = package[: len(package) + 1 - node.level] if node.level else ()
                source = ".".join(filter(None, (*base, node.module)))
                yield from (f"{source}.{alias.name}" for alias in node.names)

    def uses(self, module: str) -> set[str]:
        """Those of our modules that `module` imports."""
        found = set()
        for name in self.imports[module]:
            if name.startswith("etconform."):
                name = name.removeprefix("etconform.")
                found.add(name if name in self.modules else name.rpartition(".")[0])
        return found - {""}

    def loads(self, module: str) -> set[str]:
        """All of our modules that importing `module` can run, itself included."""
        found, waiting = set(), {module}
        while waiting:
            found.add(current := waiting.pop())
            reached = self.uses(current) | {current.rpartition(".")[0]}
            waiting |= (reached & self.modules.keys()) - found
        return found

    @cached_property
    def targets(self) -> dict[str, Target]:
        found = [target for path in self.files("BUILD") for target in self.read_targets(path)]
        return {target.label: target for target in found}

    def read_targets(self, path: Path) -> Iterator[Target]:
        package = path.parent.relative_to(self.root).as_posix()
        for call in ast.walk(ast.parse(path.read_bytes(), path)):
            if isinstance(call, ast.Call) and isinstance(call.func, ast.Name):
                values = {keyword.arg: keyword.value for keyword in call.keywords}
                if isinstance(name := values.get("name"), ast.Constant):
                    nodes = ast.walk(values["deps"]) if "deps" in values else ()
                    deps = [str(node.value) for node in nodes if isinstance(node, ast.Constant)]
                    labels = tuple(full_label(dep, package) for dep in deps)
                    yield Target(call.func.id, package, str(name.value), labels)

    def owner(self, module: str) -> Target | None:
        """The smallest target that holds a module."""
        macros = ("py_unit_test",) if is_test(module) else (*MODULE_MACROS, *FOLDER_MACROS)
        holders = [
            target
            for target in self.targets.values()
            if target.macro in macros and within(module, target.module)
        ]
        return max(holders, key=lambda target: len(target.module), default=None)

    def provides(self, target: Target, module: str) -> bool:
        """Whether a target holds a module, or has it from a direct dependency."""
        if within(target.module, module) and not self.uses(module):
            return True  # The __init__.py files above a target come with it.
        deps = [self.targets[label] for label in target.deps if label in self.targets]
        if f"//{module.replace('.', '/')}:init" in target.deps:
            return not self.uses(module)
        return any(within(module, holder.module) for holder in [target, *deps])


def forbidden_imports(tree: Tree) -> Iterator[str]:
    for module in tree.modules:
        for used in tree.uses(module):
            # Importing a package's name runs its __init__.py, which every member needs anyway.
            bare_package = used == "harness" and module.startswith("reporting")
            if not (is_test(module) or bare_package or allowed(module, used)):
                yield f"{module} may not import {used}"


def layer(module: str) -> int:
    claims = [(len(p), at) for at, ps in enumerate(LAYERS) for p in ps.split() if within(module, p)]
    return max(claims, default=(0, -1))[1]


def imports_of_a_later_layer(tree: Tree) -> Iterator[str]:
    for module in tree.modules:
        for used in tree.uses(module):
            same_folder = used.partition(".")[0] == module.partition(".")[0]
            bare_package = used in tree.modules and tree.modules[used].name == "__init__.py"
            if (
                same_folder
                and not (is_test(module) or bare_package)
                and layer(used) > layer(module)
            ):
                yield f"{module} may not import {used}"


def flags_outside_the_command(tree: Tree) -> Iterator[str]:
    for module, names in tree.imports.items():
        is_exempt = within(module, "tools.cli", "tools.benchmarks", *SCRIPTS) or is_test(module)
        if not is_exempt and any(within(name, "argparse") for name in names):
            yield f"{module} may not import argparse"


def second_paths(tree: Tree) -> Iterator[str]:
    """One function lowers a program, and one loads it. A backend may have stages of its own."""
    for module, path in tree.modules.items():
        is_exempt = "testdata" in path.parts or within(module, "backends", "tools.benchmarks")
        if not (is_test(module) or is_exempt):
            for node in ast.walk(ast.parse(path.read_bytes())):
                called = ast.unparse(node.func) if isinstance(node, ast.Call) else ""
                for name, home in ONE_CALLER.items():
                    if called.endswith(name) and module != home:
                        yield f"only {home} may call {name}, not {module}"


def forbidden_deps(tree: Tree) -> Iterator[str]:
    for target in tree.targets.values():
        for label in target.deps:
            if label.startswith("//") and not target.macro.endswith("_test"):
                path = label[2:].removesuffix(":init").replace(":", "/")
                used = tree.targets[label].module if label in tree.targets else path
                if not allowed(target.module, used.replace("/", ".")):
                    yield f"{target.label} may not depend on {label}"


def missing_deps(tree: Tree) -> Iterator[str]:
    for module in tree.modules:
        if within(module, *SCRIPTS) or module.endswith(".conftest"):
            continue
        if (target := tree.owner(module)) is None:
            yield f"{module} has no target in a BUILD file"
            continue
        for used in tree.uses(module):
            if not tree.provides(target, used):
                yield f"{target.label} lacks the dependency for {module}'s import of {used}"


def short_names(tree: Tree) -> Iterator[str]:
    """`import harness` works in a checkout and breaks in a wheel."""
    for module, names in tree.imports.items():
        yield from (f"{module} must import etconform.{n}" for n in names if within(n, *MAY_USE))


def torch_in_reporting(tree: Tree) -> Iterator[str]:
    reports = [name for name in tree.modules if within(name, "reporting") and not is_test(name)]
    for report in reports:
        for module in tree.loads(report):
            if any(within(name, "torch", "torchao", "executorch") for name in tree.imports[module]):
                yield f"{report} imports torch, in {module}"


def imports_of_executorchs_tests(tree: Tree) -> Iterator[str]:
    """Only the benchmark may touch the suite that we are measured against."""
    for module, names in tree.imports.items():
        for name in names:
            theirs = within(name, "executorch.backends") and {"test", "tests"} & {*name.split(".")}
            if theirs and not within(module, "tools.benchmarks"):
                yield f"{module} may not import {name}"


def is_private(name: str) -> bool:
    return name.startswith("_") and not name.startswith("__") and name != "_"


def private_uses(source: ast.Module, imports: set[str], reads_frames: bool) -> Iterator[str]:
    """Types are unknown here, so any private attribute counts unless it is plainly another's."""
    yield from (n for n in imports if within(n, *THEIRS) and any(map(is_private, n.split("."))))
    yield from (name for name in imports if within(name, "unittest.mock"))
    nodes = list(ast.walk(source))
    attributes = [node for node in nodes if isinstance(node, ast.Attribute)]
    defined = {node.attr for node in attributes if ast.unparse(node.value) in ("self", "cls")}
    their_names = {*THEIRS, *(name.rpartition(".")[2] for name in imports if within(name, *THEIRS))}
    for node in nodes:
        match node:
            case ast.Attribute(attr=name) if name in FRAME_DETAILS and not reads_frames:
                yield name
            case ast.Attribute(value=owner, attr=name) if is_private(name):
                root = ast.unparse(owner).partition(".")[0]
                is_ours = name in defined and root not in their_names
                if not (is_ours or root in sys.stdlib_module_names or name.startswith("_dyld_")):
                    yield ast.unparse(node)
            case ast.keyword(arg=str(name)) if is_private(name):
                yield f"{name}="
            case ast.Call(
                func=ast.Name(id="getattr" | "hasattr"), args=[_, ast.Constant() as key, *_]
            ):
                # ctypes documents a library's `_name`.
                if is_private(str(key.value)) and key.value != "_name":
                    yield ast.unparse(node)
            case ast.Call(func=ast.Name(id="setattr"), args=[owner, *_]):
                if ast.unparse(owner).partition(".")[0] in their_names:
                    yield ast.unparse(node)


def private_names_outside_patches(tree: Tree) -> Iterator[str]:
    """A release may change any of them, so they stand in one place, behind its guard."""
    for module, path in tree.modules.items():
        if not (
            is_test(module) or "testdata" in path.parts or within(module, *MAY_USE_PRIVATE_NAMES)
        ):
            source, reads_frames = ast.parse(path.read_bytes()), module in READS_OTHER_FRAMES
            for use in set(private_uses(source, tree.imports[module], reads_frames)):
                yield f"only harness.patches may use {use}, not {module}"


def passes_outside_the_verdict(tree: Tree) -> Iterator[str]:
    """Any other module may ask whether a result is a pass. None may make one, or change one."""
    for module, path in tree.modules.items():
        if not (is_test(module) or module in (VERDICT, "harness.result")):
            is_reader = within(module, *READERS_OF_RESULTS)
            for use in set(_verdicts(ast.parse(path.read_bytes()), is_reader)):
                yield f"only {VERDICT} may decide a result, but {module} has {use}"


def _verdicts(source: ast.Module, is_reader: bool) -> Iterator[str]:
    comparisons = (node for node in ast.walk(source) if isinstance(node, ast.Compare))
    asked = {id(part) for comparison in comparisons for part in ast.walk(comparison)}
    for node in ast.walk(source):
        match node:
            case ast.Attribute(attr="result", ctx=ast.Store()) if ast.unparse(node.value) != "self":
                yield ast.unparse(node)
            case ast.Call(func=ast.Name(id="replace"), keywords=keywords):
                yield from (ast.unparse(one) for one in keywords if one.arg == "result")
            case ast.Attribute(value=ast.Name(id="Outcome"), attr=name) if "SUCCESS" in name:
                if id(node) not in asked and not is_reader:
                    yield ast.unparse(node)


Rule = Callable[[Tree], Iterator[str]]
OFFENCES: list[tuple[Rule, dict[str, str]]] = [
    (forbidden_imports, {"harness/a.py": "def f():\n from etconform.suites.b import c"}),
    (forbidden_imports, {"suites/a.py": "from ..backends import b"}),
    (forbidden_imports, {"reporting/a.py": "from etconform.harness import b", "harness/b.py": ""}),
    (
        imports_of_a_later_layer,
        {"harness/a.py": "from etconform.harness.pipeline import b", "harness/pipeline/b.py": ""},
    ),
    *(
        (passes_outside_the_verdict, {"harness/a.py": text, "harness/checks/verdict.py": text})
        for text in ("a.result = b", "replace(a, result=b)", "Failure(Outcome.SUCCESS)")
    ),
    (flags_outside_the_command, {"harness/a.py": "import argparse"}),
    (second_paths, {"harness/a.py": "flow.executor.load(program)"}),
    (forbidden_deps, {"suites/BUILD": "py_module(name='a', deps=['//backends/b'])"}),
    (missing_deps, {"harness/a_test.py": "", "harness/BUILD": "py_package(name='harness')"}),
    (
        missing_deps,
        {
            "harness/a.py": "from etconform.harness import b",
            "harness/b.py": "",
            "harness/BUILD": "py_module(name='a')\npy_module(name='b')",
        },
    ),
    (short_names, {"tools/a.py": "from harness import b"}),
    (
        torch_in_reporting,
        {"reporting/a.py": "import etconform.harness.result", "harness/result.py": "import torch"},
    ),
    (imports_of_executorchs_tests, {"tools/a.py": "from executorch.backends import test"}),
    (imports_of_executorchs_tests, {"backends/a.py": "import executorch.backends.arm.test.b"}),
    *(
        (private_names_outside_patches, {"harness/a.py": text, "harness/patches/b.py": text})
        for text in (
            "from torch.utils import _pytree as pytree",
            "def f():\n from executorch.exir._serialize.data_serializer import DataPayload",
            "torch._check(x)",
            "node.target._schema",
            "getattr(target, '_schema', None)",
            "EdgeCompileConfig(_check_ir_validity=False)",
            "from unittest import mock",
            "from executorch import exir\nsetattr(exir, 'to_edge', f)",
            "frame.f_code.co_name == 'to_edge'",
        )
    ),
]


@pytest.mark.parametrize("rule", dict.fromkeys(rule for rule, _ in OFFENCES))
def test_the_checkout_obeys(rule: Rule) -> None:
    tree = Tree(Path(__file__).absolute().parents[1])
    assert "harness.case" in tree.modules
    offences = sorted(rule(tree))
    assert not offences, "\n".join(offences)


@pytest.mark.parametrize(("rule", "files"), OFFENCES)
def test_an_offence_is_found(rule: Rule, files: dict[str, str], tmp_path: Path) -> None:
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    assert len(list(rule(Tree(tmp_path)))) == 1
