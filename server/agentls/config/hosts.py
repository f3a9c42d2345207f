"""The hosts that a profile lets commands reach."""

import re
from typing import Any

from agentls.config.fields import MAX_ITEMS

_HOST = re.compile(r"\*|((\*\.)?[\w-]{1,63}(\.[\w-]{1,63})*|\[[\da-f:.]+\])(:(?P<port>\d{1,5}))?")
_SWITCHES = {
    **dict.fromkeys(("true", "yes", "on", "all", "1"), True),
    **dict.fromkeys(("false", "no", "off", "none", "0"), False),
}


def to_hosts(value: Any) -> bool | list[str]:
    """A switch, or a list of hosts as a connection spells them."""
    if (switch := _SWITCHES.get(str(value).strip().lower())) is not None:
        return switch
    items = re.findall(r"[^,\s]+", value) if isinstance(value, str) else value
    if not isinstance(items, list) or len(items) > MAX_ITEMS:
        raise ValueError(f"write true, false, or a list of at most {MAX_ITEMS} hosts")
    return [_host(item) for item in items]


def _host(item: object) -> str:
    host = re.sub(r"\.(?=:\d+$|$)", "", item.strip().lower()) if isinstance(item, str) else ""
    found = _HOST.fullmatch(host) if len(host) <= 260 else None
    if not found or not 0 < int(found["port"] or 443) < 2**16:
        examples = "example.com, *.example.com or localhost:5432"
        raise ValueError(f"{str(item)[:100]!r} is not a host such as {examples}")
    if host in ("localhost", "127.0.0.1", "[::1]"):
        raise ValueError(f"name the port too, as in {host}:5432")
    name, colon, port = host.partition(":")
    return name.encode("idna").decode() + colon + port
