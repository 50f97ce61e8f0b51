"""The examples in the docs."""

import re
import shlex

import typer

from hopscope.cli.main import app
from support import ROOT


def examples(page, language):
    return re.findall(f"```{language}\n(.*?)```", (ROOT / "docs" / page).read_text(), re.DOTALL)


def check_command(line):
    """The command takes these words. It is not run."""
    words = shlex.split(line.partition(" > ")[0], comments=True)
    command, rest = typer.main.get_command(app), words[words.index("hopscope") + 1 :]
    while rest and rest[0] in getattr(command, "commands", ()):
        command = command.commands[rest.pop(0)]
    assert not hasattr(command, "commands") or rest[0].startswith("--"), line
    if not hasattr(command, "commands"):
        command.make_context("hopscope", rest)
