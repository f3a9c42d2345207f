"""Where a command runs, and what the model gets of its output."""

import re

import pytest

from tests.support.file_calls import Driver, create, run
from tests.support.steps import write

PROGRESS = r"""echo Start
for n in $(seq 3000); do
  printf '\r\033[32m%s/3000\033[0m [##########]' $n
  [ $n = 1500 ] && printf '\r\033[Kwarning: slow mirror\n'
done
printf '\nDone\n'"""


async def test_output_is_what_a_terminal_would_show(agent):
    told = await agent.turn(
        run(PROGRESS),
        run(r"printf 'a 1%%\nb 1%%\n\033[2A\033[2Ka done\n\033[2Kb done\n'"),
        run(r"printf 'one\r\ntwo |\b/\b-\b \r\n\033]0;title\007caf\303'"),
    )
    assert told == [
        "Start\nwarning: slow mirror\n3000/3000 [##########]\nDone",
        "a done\nb done",
        "one\ntwo  \ncaf\ufffd",
    ]


@pytest.mark.parametrize("policy", ["workspace_only", "allow_all"])
async def test_output_that_was_cut_can_be_searched(editor, model, policy):
    agent = await Driver.create(editor, model, policy=policy)
    for lines in (3000, 100_000):
        told = await agent.run(f"seq {lines}")
        assert "\n1500\n" not in told
        [saved] = re.findall(r"All of it is in (\S+),", told)
        assert (await agent.call("search_dir", pattern="^1500$", path=saved)).endswith(":1500:1500")
        assert await agent.call("view_file", path=saved, offset=-1) == f"{lines}\t{lines}"
        assert await agent.run(f"wc -l < {saved}") == str(lines)


@pytest.mark.parametrize("draft", [False, True])
async def test_cwd_holds_for_one_command(editor, model, ws, draft):
    write(ws, {"file": ""})
    agent = await Driver.create(editor, model, draft=draft)
    _, there, back, *refused = await agent.turn(
        create("it's $new/a", "x"),
        ("run_command", {"command": "pwd; ls", "cwd": "it's $new"}),
        run("pwd"),
        [("run_command", {"command": "pwd", "cwd": cwd}) for cwd in ("file", "none", "..")],
    )
    assert (there, back) == (f"{ws}/it's $new\na", str(ws))
    assert all("not a folder" in told for told in refused[:2]) and "outside" in refused[2]
