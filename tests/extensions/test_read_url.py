import base64
import gzip
import itertools
import socket

import pytest

from tests.support.model_server import ToolCalls
from tests.support.notes_server import PIXEL
from tests.support.project import call_tool
from tests.support.steps import events

HTML = """<html><head><title>Guide</title><meta charset="latin-1"><style>p {}</style></head><body>
<h1>Café</h1><script>UNSEEN()</script><p hidden>UNSEEN</p>
<p>Call <code>my_function</code>, or see <a href="../more">more</a>.</p></body></html>"""


@pytest.fixture
async def read(editor, model):
    agent = await editor.create(policy="read_only")
    editor.approve_all()
    return lambda url, **more: call_tool(editor, model, agent, "read_url", url=url, **more)


async def test_a_page_arrives_as_text_with_links_that_work(read, site):
    ended = await read(site.serve("/docs/a", HTML.encode("latin-1"), "text/html"))
    assert f"# Café\n\nCall `my_function`, or see [more]({site.url}/more)." in ended["output"]
    assert "UNSEEN" not in ended["output"] and "p {}" not in ended["output"]
    assert "test-key" not in str(site.requests[0].headers)
    deep = await read(site.serve("/deep", "<div>" * 3000 + "bottom", "text/html"))
    assert deep["output"] == "bottom"


async def test_text_keeps_its_accents_in_any_declared_form(read, site):
    for body, kind, headers in [
        ("é".encode("utf-8-sig"), "application/json", {}),
        ("é".encode("latin-1"), "Text/Plain; charset=ISO-8859-1", {}),
        ("é".encode(), "text/plain; charset=nonsense", {}),
        (gzip.compress("é".encode()), "text/plain", {"content_encoding": "gzip"}),
    ]:
        assert (await read(f" {site.serve('/a', body, kind, **headers)} "))["output"] == "é"


async def test_each_new_host_asks_and_so_does_each_redirect(editor, model, site, other_site):
    site.serve("/here", "NEAR")
    near, far = site.redirect("/near", "here"), site.redirect("/far", other_site.serve("/", "FAR"))
    agent = await editor.create(policy="read_only")
    model.play([*(ToolCalls.one("read_url", url=url) for url in (near, far, far)), "done"])
    turn = editor.start("agent/prompt", agentId=agent, content="go")

    first = await editor.event("approval.requested")
    assert site.host in first["title"] and site.requests == []
    await editor.respond(first, remember="agent")
    second = await editor.event("approval.requested")
    assert other_site.host in second["title"]
    await editor.respond(second, "deny")
    third = await editor.event("approval.requested")
    assert other_site.requests == []
    await editor.respond(third)
    await turn
    assert [event["status"] for event in events(editor, "tool.ended")] == ["ok", "denied", "ok"]
    assert model.requests[-1].results[::2] == ["NEAR", "FAR"]


async def test_rules_on_hosts_hold_for_redirects(editor, model, site, other_site):
    rules = [
        {"allow": "read_url", "host": site.host},
        {"deny": "read_url", "host": other_site.host},
    ]
    agent = await editor.create(profile={"extends": "ask", "rules": rules})
    url = site.redirect("/", other_site.serve("/", "FAR"))
    assert (await call_tool(editor, model, agent, "read_url", url=url))["status"] == "denied"
    assert other_site.requests == [] and events(editor, "approval.requested") == []


async def test_a_long_page_is_read_in_parts_and_an_endless_one_is_cut(read, site):
    url = site.serve("/long", "".join(f"line {n}\n" for n in range(3000)))
    head, _, note = (await read(url))["output"].rpartition("\n")
    assert note.endswith(f"offset={len(head)}.]")
    rest = (await read(url, offset=len(head)))["output"]
    assert (head + rest).split("\n") == [f"line {n}" for n in range(3000)]

    endless = site.serve("/endless", itertools.repeat(b"x" * 2**16))
    packed = site.serve("/packed", gzip.compress(b"x" * 2**25, 1), content_encoding="gzip")
    for url in (endless, packed):
        assert "first 2 MiB" in (await read(url, offset=2 * 2**20 - 9))["output"]


async def test_an_image_is_attached(read, model, site):
    await read(site.serve("/a.png", base64.b64decode(PIXEL), "image/png"))
    assert f"data:image/png;base64,{PIXEL}" in model.requests[-1].text


async def test_what_cannot_be_read_says_why(read, site, ws):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        for url, cause in [
            (f"{site.url}/absent", "HTTP 404. Nothing here"),
            (site.redirect("/loop", "/loop"), "redirects more than 10"),
            (site.redirect("/file", ws.as_uri()), "starts with http"),
            (site.serve("/zip", b"PK\0\0", "application/zip"), "application/zip"),
            (site.serve("/big", bytes(6 * 2**20), "image/png"), "larger than 5 MiB"),
            (site.serve("/bad", b"plain", content_encoding="gzip"), "Cannot fetch"),
            (f"http://127.0.0.1:{closed.getsockname()[1]}", "Cannot fetch"),
            (f"http://someone@{site.host}/", "user name"),
            (ws.as_uri(), "starts with http"),
            ("http://[", "URL"),
            (f"{site.url}/{'a' * 9000}", "at most 8192"),
        ]:
            ended = await read(url)
            assert (ended["status"], cause in ended["output"]) == ("error", True), ended
