from pathlib import Path

import pytest

from etconform.tools import fault_tables

CATALOGUES = sorted((Path(__file__).absolute().parents[1] / "backends").glob("*/faults"))


@pytest.mark.parametrize("folder", CATALOGUES, ids=lambda folder: folder.parent.name)
def test_a_readme_lists_its_catalogue(folder):
    readme = (folder.parent / "README.md").read_text(encoding="utf-8")
    assert "](faults/" in readme
    assert readme == fault_tables.readme_of(folder.parent), "run //tools:write_fault_tables"
