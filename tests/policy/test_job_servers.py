"""A job's server, as the model, the user's browser and clients see it."""

import asyncio
import json
import re
import sys
from urllib.parse import urlsplit

import pytest

from tests.support.servers import browse, free_port
from tests.support.steps import write

pytestmark = pytest.mark.usefixtures("sandbox")


async def serve(it, port, address="127.0.0.1"):
    command = f"{sys.executable} -m http.server -b {address} {port}"
    await it.run(command, background=True)
    notice = await it.editor.event("notice", agentId=it.id, level="info")
    return re.search(r"http://localhost:\d+/", notice["message"])[0]


async def test_the_model_and_the_user_both_reach_it_until_it_is_stopped(agent, ws, user, client):
    write(ws, {"index.html": "the page"})
    it, port = await agent(mode="auto"), free_port()
    url = await serve(it, port, "0.0.0.0")
    assert url == f"http://localhost:{port}/"
    assert await asyncio.gather(*(browse(url) for _ in range(4))) == ["the page"] * 4
    for _ in range(40):  # More connections than one helper makes sockets for.
        assert await browse(url) == "the page"
    call = await it.call("run_command", command=f"curl -s {url}")
    assert (call.approval, call.output) == (None, "the page")
    with open("/proc/net/tcp") as table:
        listening = [row.split()[1] for row in table if f":{port:04X} 00000000:0000 0A" in row]
    assert listening == [f"0100007F:{port:04X}"]

    (job,) = await client.agent(it.id).jobs()
    assert job.urls == [url] and "http.server" in job.command
    assert url in (await it.call("read_job", job=job.job)).output
    assert url in (await user.run("agents", "jobs", it.id, cwd=ws)).stdout
    left = await user.run("agents", "jobs", it.id, "--stop", job.job, "--json", cwd=ws)
    assert json.loads(left.stdout) == {"jobs": []}
    with pytest.raises(OSError):
        await browse(url)
    assert "was stopped" in (await it.call("read_job", job=job.job)).output
    with pytest.raises(Exception, match="no running job"):
        await client.agent(it.id).stop_job(job.job)


async def test_a_port_that_the_machine_uses_gets_another_number(agent, ws, site):
    write(ws, {"index.html": "the job's"})
    site.serve("/", "the user's")
    it = await agent(mode="auto")
    await it.run("true")
    url = await serve(it, site.server_port)
    assert urlsplit(url).port != site.server_port
    assert (await browse(url), await browse(site.url)) == ("the job's", "the user's")
    assert (await it.run(f"curl -s {site.url}")).output == "the job's"
    await it.editor.call("agent/cancel", agentId=it.id)


async def test_a_job_asks_through_a_later_call_and_is_the_one_named(agent, site):
    it = await agent(mode="auto")
    job = f"until [ -e go ]; do sleep 0.05; done; curl -s {site.serve('/', 'rows')} > a; mv a b"
    await it.run(job, background=True)
    call = await it.run("touch go; until [ -e b ]; do sleep 0.05; done; cat b")
    assert (call.approval["command"], call.output.split()[0]) == (job, "rows")
