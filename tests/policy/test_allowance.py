"""A command that takes too much is ended, and the model is told why. The limits here are tiny."""

import pytest

from tests.support.judged_calls import python
from tests.support.rpc import RpcError

pytestmark = pytest.mark.usefixtures("sandbox")

HOLD = python("import time; held = b'x' * 40_000_000; time.sleep(60)")
THREADS = python("import threading\nfor _ in range(40): threading.Timer(60, print).start()")
FILL = "head -c 6M /dev/zero"


async def test_each_limit_ends_the_command_and_is_named(agent):
    it = await agent(sandbox={"memory": "64mb", "processes": 20, "tmp": "4 MB"})
    for command, limit, key in [
        (f"{HOLD} & {HOLD} & wait", "64 MB of memory", "memory"),
        ("for _ in {1..30}; do sleep 60 & done; wait", "20 processes", "processes"),
        (THREADS, "20 processes", "processes"),
        (f"{FILL} > /dev/shm/a; sleep 60", "4 MB of temporary space", "tmp"),
        (f"{FILL} > ~/a; sleep 60", "4 MB of temporary space", "tmp"),
        (f"exec 5> /tmp/a; rm /tmp/a; {FILL} >&5; sleep 60", "4 MB of temporary space", "tmp"),
        (f"{FILL} > /tmp/a; sleep 60", "4 MB of temporary space", "tmp"),
    ]:
        call = await it.run(command)
        assert call.status == "error", command
        assert f"ended for passing its limit of {limit}" in call.output, command
        assert f"sandbox.{key}" in call.output
    assert (await it.run("sleep 0.2; rm /tmp/a && echo cleared")).output == "cleared"


async def test_memory_that_is_shared_or_only_reserved_counts_as_it_is_used(agent):
    code = "import mmap, os, time; spare = mmap.mmap(-1, 2**30); held = b'x' * 30_000_000\n"
    code += "first = os.getpid(); os.fork(); os.fork(); time.sleep(0.4)\n"
    code += "if os.getpid() == first: print('fits')"
    it = await agent(sandbox={"memory": "100MB"})
    assert (await it.run(python(code))).output == "fits"


@pytest.mark.parametrize("size", ["lots", 4, "-1GB", True])
async def test_a_wrong_size_is_refused(agent, size):
    with pytest.raises(RpcError, match="such as 512MB or 4GB"):
        await agent(sandbox={"memory": size})
