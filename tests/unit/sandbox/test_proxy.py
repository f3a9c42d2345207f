"""The proxy without a sandbox. Names resolve through a table, and only to 127.0.0.1."""

import asyncio
import base64
import socket
from contextlib import asynccontextmanager
from ipaddress import ip_address
from urllib.parse import urlsplit

import pytest
from pydantic import ValidationError

from agentls.config.profile import SandboxGrants
from agentls.policy.network import grants_host, more_hosts
from agentls.sandbox.proxy.addresses import Target, reach_of
from agentls.sandbox.proxy.proxy import Proxy, Refused
from tests.support.judged_calls import Agent
from tests.support.registry import CompanyProxy, certify

REACHES = {
    "public": "1.2.3.4 2600::1 ::ffff:1.2.3.4 64:ff9b::102:304",
    "loopback": "127.0.0.1 127.9.9.9 0.0.0.0 ::1 :: ::ffff:127.0.0.1 64:ff9b::7f00:1 2002:7f00:1::",
    "link-local": "169.254.1.1 fe80::1 ::ffff:169.254.1.1",
    "private": "10.0.0.1 172.16.0.1 192.168.1.1 100.64.0.1 fd00::1 fec0::1 224.0.0.1 ff02::1 "
    "255.255.255.255 0.1.2.3 ::ffff:10.0.0.1 ::10.0.0.1",
}


def test_addresses_are_told_apart_in_every_spelling():
    for reach, addresses in REACHES.items():
        for address in addresses.split():
            assert reach_of(ip_address(address)) == reach, address


def test_a_host_has_one_name():
    names = {
        "A.Test.:443": "a.test",
        "a.test:80": "a.test",
        "a.test:22": "a.test:22",
        "[fd00:0::1]:443": "[fd00::1]",
        "127.0.0.1:80": "localhost:80",
        "[::1]:5432": "localhost:5432",
        "app.localhost:3000": "localhost:3000",
    }
    assert {given: Target.parse(given).host for given in names} == names
    for bad in (
        "",
        "a@b",
        "a/b",
        "a b",
        "a:0",
        "a:65536",
        "a:x",
        "a..b",
        "ü",
        "[fe80::1%lo]",
        "a\n",
    ):
        with pytest.raises(ValueError):
            Target.parse(bad)


def test_the_setting_as_people_type_it():
    typed = [(True, True), ("no", False), ("A.test., *.b.test", ["a.test", "*.b.test"])]
    for given, read in [*typed, (["bücher.test"], ["xn--bcher-kva.test"]), (None, [])]:
        assert SandboxGrants(network=given).network == read
    for bad in ("https://a.test", ["a*"], ["localhost"], [5432], {"a": 1}, ["a:99999"]):
        with pytest.raises(ValidationError):
            SandboxGrants(network=bad)


def test_a_wildcard_never_covers_a_local_address():
    for host in ("localhost:5432", "10.0.0.1", "169.254.1.1", "[fd00::1]:8080"):
        assert not grants_host(["*", "*.1"], host) and grants_host([host], host)
    assert grants_host(["*"], "a.test:22") and grants_host(["127.0.0.1:80"], "localhost:80")
    growing = [False, [], ["a.b.test"], ["*.b.test"], ["*"], True]
    for rank, old in enumerate(growing):
        assert [more_hosts(old, new) for new in growing] == [n > rank for n in range(6)]


class Keeper:
    def __init__(self, *allowed):
        self.allowed, self.asked, self.looked_up, self.failures = allowed, [], [], []

    async def permit(self, target, behind=None):
        self.asked.append((target.host, behind))
        if target.host not in self.allowed:
            raise Refused(f"Not {target.host}.")

    def failed(self, target, why):
        self.failures.append(why)

    async def resolve(self, target):
        self.looked_up.append(target.name)
        return [ip_address("127.0.0.1")]


@asynccontextmanager
async def proxy(keeper, env=None, token=None):
    """Gives a function that sends the proxy a text, and returns its whole answer."""
    bound = socket.create_server(("127.0.0.1", 0))
    with Proxy(keeper, env or {}, keeper.resolve).serving(bound, {}, token) as variables:

        async def send(text):
            port = urlsplit(variables["HTTPS_PROXY"]).port
            reader, writer = await asyncio.open_connection("127.0.0.1", port)
            writer.write(text.encode())
            answer = await reader.read()
            writer.close()
            return answer.decode()

        yield send


def tunnel(authority, more=""):
    return f"CONNECT {authority} HTTP/1.1\r\nHost: x\r\n{more}\r\nGET / HTTP/1.0\r\n\r\n"


async def test_a_name_that_leads_to_a_local_address_needs_its_own_yes(site):
    site.serve("/", "served")
    named, local = f"a.test:{site.server_port}", f"localhost:{site.server_port}"
    async with proxy(keeper := Keeper(named)) as send:
        assert "403" in await send(tunnel("b.test:443")) and not keeper.looked_up
        assert f"Not {local}" in await send(tunnel(named)) and not site.requests
        assert keeper.asked[-1] == (local, "a.test")
    async with proxy(keeper := Keeper(named, local)) as send:
        assert (await send(tunnel(named))).endswith("served")
        assert keeper.looked_up == ["a.test"]


async def test_a_token_keeps_other_programs_out(site):
    site.serve("/", "served")
    async with proxy(keeper := Keeper(f"localhost:{site.server_port}"), token="word") as send:
        for login, status in (("agentls:wrong", "407"), ("agentls:word", "200")):
            assert not keeper.asked
            header = f"Proxy-Authorization: Basic {base64.b64encode(login.encode()).decode()}\r\n"
            assert status in await send(tunnel(site.host, header))


async def test_plain_requests_are_passed_on_and_bad_ones_explained(site):
    site.pages["/?a=1"] = lambda request: (200, {"keep-alive": "timeout=5"}, request.body)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        nobody = f"localhost:{closed.getsockname()[1]}"
        async with proxy(keeper := Keeper(f"localhost:{site.server_port}", nobody)) as send:
            body = "x" * 1_000_000
            head = f"POST {site.url}?a=1 HTTP/1.1\r\nHost: other\r\nContent-Length: {len(body)}"
            assert (await send(f"{head}\r\n\r\n{body}")).endswith(f"close\r\n\r\n{body}")
            assert site.requests[0].headers["host"] == site.host
            assert "502" in await send(tunnel(nobody)) and keeper.failures == ["Connection refused"]
            for bad in ("\5\1\0", "GET / HTTP/1.0\r\n\r\n", tunnel("a@b"), "G" * 200_000):
                assert (await send(bad)).startswith("HTTP/1.1 400")


async def test_the_clients_proxy_may_speak_tls_and_a_wrong_one_is_named(site, tmp_path):
    site.serve("/", "served")
    tls, authority = certify(tmp_path, "proxy.test")
    company = CompanyProxy(site)
    company.socket = tls.wrap_socket(company.socket, server_side=True)
    url = company.env["HTTPS_PROXY"].replace("http:", "https:")
    with company:
        async with proxy(
            Keeper("a.test"), {"https_proxy": url, "SSL_CERT_FILE": str(authority)}
        ) as send:
            assert (await send(tunnel("a.test:443"))).endswith("served")
    async with proxy(Keeper("a.test"), {"ALL_PROXY": "socks5://127.0.0.1:1"}) as send:
        assert "ALL_PROXY is not an http://" in await send(tunnel("a.test:443"))


async def test_one_answer_covers_the_hosts_of_a_registry(sandbox, user, ws, model, site):
    ours = [
        "http://index.crates.example/",
        "http://files.crates.example/",
        "http://crates.example/",
    ]
    others = ["http://a.other.example/", "http://b.other.example/"]
    for url in (*ours, *others):
        site.serve(url, "x")
    (ws / "cargo").write_text('curl -s --parallel --parallel-immediate "$@"')
    (ws / "cargo").chmod(0o755)
    with CompanyProxy(site) as company:  # It answers for them, so that nothing leaves the machine.
        it = await Agent.create(await user.editor(ws, env=company.env), model, mode="auto")
        call = await it.run(f"./cargo {' '.join(ours)}")
        assert call.output.endswith("xxx") and "host of crates.example" in call.approval["reason"]
        for url in others:  # No package manager, so each host asks.
            assert (await it.run(f"curl -s {url}")).approval["host"] in url
