import shlex

import pytest

from etconform.tools.cli import app


@pytest.mark.parametrize("name", app.COMMANDS)
def test_help_has_an_example_that_the_command_takes(name, capsys):
    parser, example = app.parser(), app.EXAMPLES[name]
    assert parser.parse_args(shlex.split(example)[1:]).main is app.COMMANDS[name].main
    assert f"$ {example}\n" in parser.format_help()
    with pytest.raises(SystemExit):
        parser.parse_args([name, "--help"])
    shown = capsys.readouterr().out
    assert shown.startswith(f"usage: etconform {name} ") and f"$ {example}\n" in shown
