"""Help, `trust` and `doctor`."""

import re
import shlex
import subprocess
import sys
from argparse import _SubParsersAction
from pathlib import Path

from agentls.cli.main import COMMANDS, build_parser
from tests.support.model_server import ToolCalls

MANUAL = Path(__file__).parents[2] / "docs/cli.md"
README = MANUAL.parents[1] / "README.md"


def parsers(parser):
    yield parser
    for action in parser._actions:
        if isinstance(action, _SubParsersAction):
            for child in action.choices.values():
                yield from parsers(child)


def commands_in(text):
    for line in re.findall(r"^(?:  |.*\| )?agentls ([^|>#\n]+)", text, re.MULTILINE):
        if "--help" not in line:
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


def test_a_scripted_run_imports_neither_the_server_nor_rich(user, model, ws):
    model.play([ToolCalls.one("list_dir", path="."), "ok"])
    command = [sys.executable, "-X", "importtime", "-m", "agentls", "run", "hi"]
    done = subprocess.run(command, cwd=ws, env=user.env, capture_output=True, text=True)
    imported = re.findall(r"^import time:.*\| +(\S+)$", done.stderr, re.MULTILINE)
    heavy = re.compile(r"rich|yaml|pygls|pydantic_ai|websockets|agentls\.(?!cli|system)")
    assert done.stdout == "ok\n"
    assert "agentls_client" in imported and not list(filter(heavy.match, imported))


async def test_trust_and_doctor_start_no_daemon(own_user, ws, profile):
    profile("mine", "policy: workspace_only\n")
    (ws / "src").mkdir()
    trusted = await own_user.run("trust", cwd=ws / "src")
    assert (trusted.returncode, trusted.stdout) == (0, f"{ws} is trusted.\n")
    profile("mine", "policy: workspace_only\nrules: [{allow: run_command}]\n")
    status = await own_user.run("trust", "--status", ws)
    assert status.returncode == 1 and "run_command" in status.stdout

    doctor = await own_user.run("doctor", cwd=ws, env={"AGENTLS_MODEL": None})
    assert doctor.returncode == 1
    assert "problem model" in doctor.stdout.lower() and "agentls trust" in doctor.stdout
    assert (await own_user.run("daemon", "status")).returncode == 1
