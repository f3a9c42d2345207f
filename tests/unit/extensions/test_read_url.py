import socket

import pytest

from agentls.tools.base import ToolError
from agentls.tools.web.fetch import fetch


async def test_a_name_that_leads_to_this_machine_needs_leave_for_the_address(site, monkeypatch):
    lookup = socket.getaddrinfo
    monkeypatch.setattr(socket, "getaddrinfo", lambda _, *a, **k: lookup("127.0.0.1", *a, **k))
    url = site.serve("/", "LOCAL").replace("127.0.0.1", "docs.test")
    asked = []

    async def refuse_once(host):
        asked.append(host)
        if len(asked) == 1:
            raise ToolError("refused")

    with pytest.raises(ToolError, match="refused"):
        await fetch(url, {}, refuse_once)
    assert site.requests == []
    assert (await fetch(url, {}, refuse_once)).text == "LOCAL"
    assert asked == [site.host] * 2
