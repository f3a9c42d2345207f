"""An agent and another program work on the same files, and undo costs the program nothing."""

import itertools
import os
import random
import re

import pytest

from tests.support.file_calls import PAUSE, Driver, create, edit
from tests.support.steps import SEEDS, write

NAMES = ["a", "b", "c", "ignored.log", "d/e"]


def all_text(ws):
    return "".join(path.read_text() for name in NAMES if (path := ws / name).exists())


@pytest.mark.parametrize("seed", SEEDS)
async def test_no_mix_of_work_kills_and_undos_loses_another_programs_bytes(
    own_user, model, ws, seed
):
    rng, numbers, theirs, reverted = random.Random(seed), itertools.count(), [], 0
    write(ws, {".gitignore": "*.log\n", "a": "top\n", "ignored.log": "top\n", "d/e": "top\n"})
    agent = await Driver.create(await own_user.editor(ws, standalone=True), model)

    def program():
        for _ in range(rng.randrange(3)):
            path = ws / rng.choice(NAMES)
            theirs.append(saved := f"theirs-{next(numbers)}.\n")
            if rng.random() < 0.5:
                with path.open("a") as file:
                    file.write(saved)
            else:
                (ws / ".saving").write_text((path.read_text() if path.exists() else "") + saved)
                os.rename(ws / ".saving", path)

    def step():
        """It keeps every line that it finds, so that any loss is undo's."""
        one, other = rng.sample(NAMES, 2)
        line = f"ours-{next(numbers)}"
        chosen = rng.choice(
            [
                f"echo {line} >> {one}",
                f"exec 3>> {one}; echo {line} >&3",
                f"sed -i '1i {line}' {one}",
                f"mv -n {one} {other}",
                f"cat {one} >> {other} && rm {one}",
                f"touch {one}; chmod +x {one}",
            ]
        )
        return f"{{ {chosen}; }} 2> /dev/null"

    for kills in rng.sample([True] * 2 + [False] * 14, 16):
        program()
        agent.editor.events.clear()  # `pause_in` must not find an earlier turn's approval.
        if rng.random() < 0.25 and not kills:
            name, line = rng.choice(NAMES), f"ours-{next(numbers)}\n"
            exists = (ws / name).exists()
            await agent.turn(edit(name, "top\n", f"{line}top\n") if exists else create(name, line))
        else:
            await agent.pause_in(f"{step()}; {step()}; {PAUSE}; {step()}")
            program()
            if kills:
                await own_user.kill_server(agent.editor)
                agent.editor = await own_user.editor(ws, standalone=True)
                await agent.ask("agent/cancel")
            else:
                await agent.resume()
        for _ in range(rng.randrange(4)):
            program()
            result = await (agent.undo() if rng.random() < 0.65 else agent.redo())
            reverted += len(result["changed"])
            assert set(re.findall(r"theirs.*\n", all_text(ws))) == set(theirs)
    assert reverted > 3
