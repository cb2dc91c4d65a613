"""Finds a suite by the word that names it: one of ours, a plugin's, or a folder of case files."""

import difflib
import functools
import importlib
import re
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from types import ModuleType

from etconform.harness.case import NamedCase
from etconform.harness.errors import UsageError, unknown
from etconform.harness.flow import Flow
from etconform.harness.limits import Limits
from etconform.tools.driver import catalog, folders, nearby

# What a baseline can list.
_ID = re.compile(r"\w+/[\w.-]+(\[\w+=[^\s|{},]+(,\w+=[^\s|{},]+)*\])?")


@dataclass(frozen=True)
class Suite:
    """`word` names it in a command. One of the user's own has its `baselines` beside it."""

    name: str
    word: str
    named_cases: list[NamedCase]
    baselines: Path | None = None

    @property
    def is_users(self) -> bool:
        """Whether it is a folder of the user's own models."""
        return any(case.is_users for case in self.named_cases)

    def gated(self, flow: Flow) -> Flow:
        return replace(flow, baselines=self.baselines or flow.baselines)


class Suites:
    def __init__(self, plugins: Sequence[Path], limits: Limits) -> None:
        self._plugins, self._limits = plugins, limits

    @property
    def names(self) -> list[str]:
        return [*catalog.suite_names(), *self._of_plugins]

    def is_one(self, word: str) -> bool:
        """For a word that may be a flow's name too."""
        return word in self.names or "/" in word

    def named(self, words: Sequence[str]) -> list[Suite]:
        found = list(map(self._find, dict.fromkeys(words)))
        for name, count in Counter(suite.name for suite in found).items():
            if count > 1:
                raise UsageError(f"two suites are called {name}. Run them one at a time")
        return found

    def case(self, case_id: str) -> NamedCase:
        """The case of a suite, or of the fuzzer, that has this id."""
        if (suite := case_id.partition("/")[0]) == catalog.FUZZ:
            cases = list(filter(None, [catalog.fresh_cases().find(case_id, self._limits)]))
        else:
            cases = self._find(suite).named_cases
            cases = [*cases, *nearby.named([case_id], cases)]
        known: dict[str, NamedCase] = {case.id: case for case in cases}
        if case_id not in known:
            nearest = difflib.get_close_matches(case_id, known, n=1)
            hint = f"Did you mean {nearest[0]!r}?" if nearest else "See `etconform list`."
            raise UsageError(f"unknown case {case_id!r}. {hint}")
        return known[case_id]

    def _find(self, word: str) -> Suite:
        if word in catalog.suite_names():
            return Suite(word, word, catalog.named_cases(word, self._limits))
        if word in self._of_plugins:
            return _checked(self._of_plugins[word]())
        if Path(word).is_dir():
            return _checked(_of_folder(word, self._plugins))
        if "/" in word:
            raise UsageError(f"{word} is not a folder. `etconform check` takes single files")
        raise unknown("suite", word, self.names)

    @functools.cached_property
    def _of_plugins(self) -> dict[str, Callable[[], Suite]]:
        found: dict[str, Callable[[], Suite]] = {}
        for source, plugin in catalog.plugins_of(self._plugins):
            if not isinstance(listed := getattr(plugin, "SUITES", {}), Mapping):
                raise UsageError(f"SUITES in {source} must be a dict from a name to a module")
            for name, module in listed.items():
                if name in (*catalog.suite_names(), catalog.FUZZ, *found):
                    raise UsageError(f"{source} registers the suite {name}, which exists already")
                found[name] = functools.partial(_of_plugin, name, module, plugin)
        return found


def _of_plugin(name: str, module: ModuleType | str, plugin: ModuleType) -> Suite:
    from etconform.harness.authoring import families

    try:
        imported = importlib.import_module(module) if isinstance(module, str) else module
        named_cases = [replace(case, of_plugin=True) for case in families.collect(imported, name)]
    except Exception as error:
        raise UsageError(f"cannot load the suite {name}: {type(error).__name__}: {error}") from None
    return Suite(name, name, named_cases, Path(str(plugin.__file__)).resolve().parent / "baselines")


def _of_folder(word: str, plugins: Sequence[Path]) -> Suite:
    folder = Path(word)
    name = re.sub(r"\W", "_", folder.resolve().name)
    named_cases = folders.named_cases(folder, name, plugins)
    # A bare word could be taken for a flag, or for one of our suites.
    return Suite(
        name,
        word if word.startswith(("/", ".")) else f"./{word}",
        named_cases,
        folder / "baselines",
    )


def _checked(suite: Suite) -> Suite:
    if not suite.named_cases:
        raise UsageError(f"the suite {suite.word} has no case")
    for case_id, count in Counter(case.id for case in suite.named_cases).items():
        if count > 1:
            raise UsageError(f"{suite.word} has two cases called {case_id}")
        if not _ID.fullmatch(case_id):
            raise UsageError(
                f"a baseline cannot list {case_id!r}. A name may have letters, digits, '_', '.' "
                "and '-', and a parameter's label no space, comma, brace or '|'"
            )
    return suite
