"""Macros for our own Python packages. tools/layering_test.py checks their `deps`."""

load(":rules.bzl", "filegroup", "py_library", "py_test", "test_suite")

_PUBLIC = ["//visibility:public"]
_TESTS = ["**/*_test.py", "**/conftest.py"]

def _subpackages():
    folders = native.subpackages(include = ["**"], allow_empty = True)
    return ["//%s/%s" % (native.package_name(), folder) for folder in folders]

def _conftests_above():
    parent = native.package_name().rpartition("/")[0]
    return ["//%s:conftests" % parent] if parent else []

def sources(name = "source_files"):
    """The files that tests of the layout read, of this package and those below it.

    Args:
      name: the target's name.
    """
    patterns = ["**/*.py", "*.bzl", "BUILD", "OWNERS", "README.md"]
    filegroup(
        name = name,
        srcs = native.glob(patterns, allow_empty = True) + [below + ":" + name for below in _subpackages()],
        visibility = _PUBLIC,
    )

def py_package(name, deps = [], data = [], subpackages = True):
    """Makes `:init`, which is `__init__.py` alone, and a public library of the whole folder.

    Args:
      name: the folder's name.
      deps: what is imported from outside the folder by a file that has no `py_module`.
      data: files that the folder's modules read.
      subpackages: whether the library holds those of the packages below.
    """
    parent = native.package_name().rpartition("/")[0] or "etconform"
    py_library(
        name = "init",
        srcs = ["__init__.py"],
        deps = ["//%s:init" % parent],
        visibility = _PUBLIC,
    )
    py_library(
        name = name,
        srcs = native.glob(["**/*.py"], exclude = _TESTS),
        data = data,
        deps = [":init"] + deps + (_subpackages() if subpackages else []),
        visibility = _PUBLIC,
    )

    # pytest also reads the conftest.py of each folder above a test.
    filegroup(
        name = "conftests",
        srcs = native.glob(["conftest.py"], allow_empty = True) + _conftests_above(),
        visibility = _PUBLIC,
    )
    sources()

def py_module(name, deps = [], data = [], visibility = None):
    """The library of `<name>.py`.

    Args:
      name: the module's name.
      deps: the targets of the modules that it imports.
      data: files that it reads.
      visibility: by default, its own top-level folder.
    """
    top = native.package_name().partition("/")[0]
    py_library(
        name = name,
        srcs = [name + ".py"],
        data = data,
        deps = [":init"] + deps,
        visibility = visibility or ["//%s:__subpackages__" % top],
    )

def py_unit_test(name, deps = [], size = "medium", cpu = 1, tags = [], args = [], data = [], file = None, only = None, sample = None, **kwargs):
    """Runs `<name>.py` with pytest. `--test_filter` is pytest's `-k`.

    Args:
      name: the test file's name, without `.py`.
      deps: the targets of the modules that it imports.
      size: as for any test.
      cpu: the cores that it keeps busy.
      tags: further tags.
      args: further flags for pytest.
      data: files that it reads.
      file: the test file, if another target has its name.
      only: the `-k` of the file's tests that are this target's.
      sample: for a test that is too long for `//...`, the `-k` of `<name>_sample`, which is in it.
        `<name>_halves` is that and the rest, so a sample that has passed need not run again.
      **kwargs: passed to `py_test`.
    """
    main = Label(":pytest_main.py")
    file = file or name + ".py"
    common = dict(
        size = size,
        srcs = [main, file] + native.glob(["conftest.py"], allow_empty = True),
        data = data + _conftests_above(),
        main = main,
        deps = deps + ([":init"] if native.existing_rule("init") else []),
        **kwargs
    )
    args = ["$(rootpath %s)" % file] + args
    tags = ["block-network", "cpu:%d" % cpu] + tags

    def part(suffix, expression, more_tags):
        both = " and ".join(["(%s)" % one for one in (only, expression) if one])
        chosen = ["-k='%s'" % both] if both else []
        py_test(name = name + suffix, args = args + chosen, tags = tags + more_tags, **common)

    part("", None, ["manual"] if sample else [])
    if sample:
        part("_sample", sample, [])
        part("_rest", "not (%s)" % sample, ["manual"])
        test_suite(
            name = name + "_halves",
            tags = ["manual"],
            tests = [name + "_rest", name + "_sample"],
            visibility = ["//tools:__pkg__"],
        )
