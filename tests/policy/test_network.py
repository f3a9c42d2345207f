"""Commands reach only the hosts and ports that they may. Every server here is on loopback."""

import asyncio
import base64
import os
import shutil
import socket
from pathlib import Path

import pytest

from tests.support.judged_calls import Agent, python
from tests.support.model_server import ToolCalls
from tests.support.programs import program
from tests.support.registry import CompanyProxy, certify, publish
from tests.support.servers import Site
from tests.support.steps import write

pytestmark = pytest.mark.usefixtures("sandbox")


@pytest.fixture
def company(site):
    with CompanyProxy(site) as proxy:
        yield proxy


@pytest.fixture
async def behind_company(user, ws, model, company):
    editor = await user.editor(ws, env=company.env)
    return lambda **profile: Agent.create(editor, model, mode="auto", **profile)


async def curl(it, url, answer="deny", **more):
    return await it.call("run_command", answer, command=f"curl -sS {url}", **more)


async def test_a_new_host_asks_once_and_the_answer_can_be_remembered(behind_company, site, company):
    site.serve("http://new.test/page", "the page")
    it = await behind_company()
    call = await curl(it, "http://NEW.test./page", "allow")
    assert call.output == "the page"
    assert call.approval["title"] == "Connect to new.test for: curl -sS http://NEW.test./page"
    assert call.approval["host"] == "new.test" and call.approval["needsPerson"]
    assert base64.b64encode(b"me:p@ss").decode() in company.heads[0]
    assert (await curl(it, "http://new.test/page")).verdict == "run"
    assert "p%40ss" not in (await it.run("env")).output

    other = await behind_company()
    assert (await curl(other, "http://new.test/page", "allow", remember="workspace")).approval
    assert (await curl(await behind_company(), "http://new.test/page")).verdict == "run"


async def test_no_command_reaches_an_unlisted_host_or_port(behind_company, site, company):
    site.serve("http://listed.test/", "listed")
    site.serve("http://a.wild.test/", "wild")
    site.redirect("http://listed.test/away", "http://unlisted.test/")
    hosts = ["listed.test", "*.wild.test"]
    it = await behind_company(sandbox={"network": hosts}, rules=[{"deny": "*", "host": "b.*"}])
    assert (await curl(it, "http://listed.test http://a.wild.test")).output == "listedwild"
    refused = {
        "https://unlisted.test": "unlisted.test",
        "-L http://listed.test/away": "unlisted.test",
        "http://listed.test@unlisted.test": "unlisted.test",
        "-H Host:listed.test http://unlisted.test": "unlisted.test",
        "http://listed.test:8080": "listed.test:8080",
        "https://listed.test.unlisted.test": "listed.test.unlisted.test",
        "https://wild.test": "wild.test",
        site.url: f"localhost:{site.server_port}",
        f"--noproxy '' {site.url}": f"localhost:{site.server_port}",
    }
    for url, host in refused.items():
        call = await curl(it, url)
        assert call.approval["host"] == host
        assert f"[The sandbox refused the connection to {host}." in call.output
    call = await curl(it, "http://b.wild.test")
    assert not call.approval and "denied by the rule" in call.output

    # A second request on an allowed connection, for a proxy further on to obey.
    requests = "GET http://listed.test/ HTTP/1.0\r\n\r\nGET http://unlisted.test/ HTTP/1.0\r\n\r\n"
    smuggle = f"exec 3<>/dev/tcp/127.0.0.1/${{http_proxy##*:}}; printf {requests!r} >&3; cat <&3"
    assert (await it.run(smuggle)).output.endswith("listed")
    assert not any("unlisted" in head or ":8080" in head for head in company.heads)
    assert len(site.requests) == len(company.heads) == 4
    # Without the proxy there is no route at all.
    interfaces = await it.run("awk 'NR > 1' /proc/net/route; grep -c : /proc/net/dev")
    assert interfaces.output.strip().isdigit()


async def test_no_network_refuses_at_once_and_says_why(behind_company, site, company):
    listing = {"network": ["listed.test"]}
    it, planner = (
        await behind_company(sandbox={"network": False}),
        await behind_company(sandbox=listing),
    )
    await planner.editor.call("agent/configure", agentId=planner.id, options={"mode": "plan"})
    call = await curl(it, f"https://listed.test {site.url}")
    assert not call.approval and "commands have no network" in call.output
    planner.begin("run_command", command="curl https://listed.test")
    assert "no network" in (await planner.editor.event("tool.ended", agentId=planner.id))["output"]
    await planner.editor.call("agent/cancel", agentId=planner.id)
    assert not company.heads and not site.requests


async def test_a_service_on_the_machine_needs_a_yes_for_its_port(agent, site):
    it = await agent(mode="auto", sandbox={"network": ["*"]})
    with socket.create_server(("127.0.0.1", 0)) as database:
        port = database.getsockname()[1]
        database.setblocking(False)
        query = python(f"import socket; socket.create_connection(('localhost', {port})).send(b'q')")
        assert (await it.call("run_command", command=query)).approval["host"] == f"localhost:{port}"
        with pytest.raises(BlockingIOError):
            database.accept()
        await it.run(query)
        with database.accept()[0] as connection:
            assert connection.recv(9) == b"q"
    assert (await curl(it, site.url)).approval and not site.requests
    listed = await agent(mode="auto", sandbox={"network": site.host})
    assert (await curl(listed, site.serve("/", "served"))).output == "served"


async def test_the_wait_for_an_answer_is_not_the_commands_time(agent, site, editor):
    it = await agent(mode="auto")
    turn = it.begin("run_command", command=f"curl -s {site.serve('/', 'served')}", timeout=2)
    approval = await editor.event("approval.requested")
    await asyncio.wait([turn], timeout=2.2)
    with pytest.raises(Exception, match="already runs"):
        await editor.respond(approval, args={"command": "true"})
    await editor.respond(approval)
    assert (await editor.event("tool.ended"))["output"] == "served"
    await turn


async def test_headless_the_host_is_refused_and_the_run_says_so(user, ws, model, company):
    model.play([ToolCalls.one("run_command", command="curl https://new.test"), "I could not."])
    result = await user.run("run", "--yes", "--mode", "auto", "Go", cwd=ws, env=company.env)
    assert result.returncode == 3 and "Connect to new.test" in result.stderr
    assert "refused the connection to new.test" in model.requests[1].results[0]
    assert not company.heads


async def test_a_refused_npm_install_fails_without_its_retries(behind_company, site, ws):
    program("npm")
    write(ws, {"package.json": '{"dependencies": {"answer": "1"}}'})
    it = await behind_company()
    for registry in ("https://registry.test", site.url):
        command = f"npm install --no-update-notifier --registry {registry}"
        call = await it.call("run_command", command=command, timeout=45)
        assert "403" in call.output and "The sandbox refused" in call.output, call.output


TOOLS = {
    "curl": "curl -sSf $URL/config.json",
    "git": "git ls-remote $URL/repo.git",
    "pip": "pip install --disable-pip-version-check -i $URL/simple -t /tmp/pip answer",
    "uv": "uv pip install --index-url $URL/simple --target /tmp/uv answer",
    "npm": "npm install --no-audit --no-update-notifier --registry $URL answer",
    "cargo": "CARGO_REGISTRIES_OURS_INDEX=sparse+$URL/ cargo fetch",
    "go": "GOPROXY=$URL GOSUMDB=off go mod download example.test/answer@v1.0.0",
}
CERTIFICATE_VARIABLES = (
    *("SSL_CERT_FILE", "CURL_CA_BUNDLE", "GIT_SSL_CAINFO", "PIP_CERT"),
    *("NODE_EXTRA_CA_CERTS", "NPM_CONFIG_CAFILE", "CARGO_HTTP_CAINFO"),
)


@pytest.mark.parametrize("tool", TOOLS)
async def test_package_managers_work_unchanged_over_https(tool, user, ws, out, model):
    if not shutil.which(tool, path=user.env["PATH"]):
        pytest.skip(f"{tool} is not installed")
    crate = '[package]\nname = "a"\n[dependencies]\nanswer = {version = "1", registry = "ours"}'
    write(ws, {"Cargo.toml": crate, "src/lib.rs": "", "package.json": "{}"})
    tls, authority = certify(out, "registry.test")
    registry = Site()
    registry.socket = tls.wrap_socket(registry.socket, server_side=True)
    publish(registry, "https://registry.test")
    with registry, CompanyProxy(registry) as company:
        env = company.env | dict.fromkeys(CERTIFICATE_VARIABLES, str(authority))
        env["RUSTUP_HOME"] = os.environ.get("RUSTUP_HOME") or str(Path.home() / ".rustup")
        editor = await user.editor(ws, env=env | {"URL": "https://registry.test"})
        call = await (await Agent.create(editor, model, mode="auto")).run(TOOLS[tool])
    assert call.status == "ok", call.output
    assert call.approval["host"] == "registry.test"
    assert set(company.targets) == {"registry.test:443"} and registry.requests
