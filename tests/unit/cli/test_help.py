"""The commands' help, and their manual."""

import re
import shlex
from argparse import _SubParsersAction
from pathlib import Path

from agentls.cli.main import COMMANDS, build_parser

MANUAL = Path(__file__).parents[3] / "docs/cli.md"
README = MANUAL.parents[1] / "README.md"


def parsers(parser):
    yield parser
    for action in parser._actions:
        if isinstance(action, _SubParsersAction):
            for child in action.choices.values():
                yield from parsers(child)


def commands_in(text):
    for line in re.findall(r"^(?:  |.*\| )?agentls ([^|<>#\n]+)", text, re.MULTILINE):
        if line.strip() and "--help" not in line:
            yield shlex.split(line)


def test_every_command_has_examples_that_parse():
    top = build_parser(COMMANDS)
    for parser in parsers(top):
        assert f"{parser.prog}" in parser.format_help().partition("example")[2], parser.prog
        for arguments in commands_in(parser.epilog):
            top.parse_args(arguments)


def test_the_manual_names_every_command_and_its_examples_parse():
    top, manual = build_parser(COMMANDS), MANUAL.read_text()
    for parser in parsers(top):
        if not parser.prog.startswith("agentls daemon "):
            assert re.search(rf"[` ]{parser.prog.split()[-1]}\b", manual), parser.prog
    pages = "".join(page.read_text() for page in (README, *MANUAL.parent.glob("*.md")))
    for arguments in commands_in("\n".join(re.findall(r"```sh\n(.*?)```", pages, re.DOTALL))):
        top.parse_args(arguments)
