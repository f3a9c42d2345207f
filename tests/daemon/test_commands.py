"""Help and completion."""

import subprocess

import pytest


@pytest.mark.parametrize(
    "command",
    ["serve", "acp", "completion", "daemon", "daemon start", "daemon status", "daemon stop"],
)
async def test_help_has_an_example(user, command):
    result = await user.run(*command.split(), "--help")

    assert f"agentls {command}" in result.stdout.partition("\nexample")[2]


@pytest.mark.parametrize(
    ("typed", "offered"),
    [("dae", "daemon"), ("daemon sto", "stop"), ("serve --stan", "--standalone")],
)
async def test_bash_completes(user, typed, offered):
    script = (await user.run("completion", "bash")).stdout
    words = f"COMP_WORDS=(agentls {typed}); COMP_CWORD={len(typed.split())}"
    probe = f'{script}\n{words}; _shtab_agentls; echo "${{COMPREPLY[@]}}"'

    output = subprocess.run(["bash"], input=probe, env=user.env, text=True, capture_output=True)

    assert output.stdout.split() == [offered]


async def test_zsh_gets_a_script(user):
    assert (await user.run("completion", "zsh")).stdout.startswith("#compdef agentls")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("daemon start --websocket 99999", "must be a port"),
        ("daemon start --origin https://ide.example", "add --websocket"),
        ("serve --config missing", "missing is not one"),
    ],
)
async def test_bad_flags_are_named(user, arguments, cause):
    result = await user.run(*arguments.split())

    assert result.returncode == 2 and cause in result.stderr
