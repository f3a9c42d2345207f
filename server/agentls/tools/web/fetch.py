"""One web page as text, or as an image or PDF. Each host on the way needs leave."""

import asyncio
import base64
import ipaddress
import re
from collections.abc import Awaitable, Callable, Mapping
from typing import TYPE_CHECKING, Any

from agentls.models.types import Attachment
from agentls.tools.base import ToolError, ToolResult
from agentls_protocol import __version__
from agentls_protocol.errors import AgentlsError

if TYPE_CHECKING:
    import httpx2

MAX_URL_CHARS = 8192
MAX_REDIRECTS = 10
MAX_TEXT_BYTES = 2 * 2**20
MAX_ATTACHMENT_BYTES = 5 * 2**20
TIMEOUT_SECONDS = 30
ATTACHABLE = ("image/png", "image/jpeg", "image/gif", "image/webp", "application/pdf")

_HEADERS = {
    "user-agent": f"agentls/{__version__}",
    "accept": "text/markdown, text/html;q=0.9, text/*;q=0.8, */*;q=0.5",
    "accept-encoding": "gzip",
}


class _LocalAddress(Exception):
    """A name led to this machine or to a link-local address, which is a host of its own."""


def host_of(url: str) -> str:
    """As rules and approvals name it: with the port, unless that is the scheme's own."""
    return _host(_parse(url))


async def fetch(
    url: str, env: Mapping[str, str], permit: Callable[[str], Awaitable[None]]
) -> ToolResult:
    """The caller has leave for the first host. `permit` raises if another has none."""
    target = _parse(url)
    permitted = {_host(target)}
    for _ in range(MAX_REDIRECTS + 1):
        try:
            response, body = await _get(target, env, permitted)
        except _LocalAddress as local:
            host = str(local)
        else:
            if not response.has_redirect_location:
                return await asyncio.to_thread(_result, target, response, body)
            target = _parse(response.headers["location"], target)
            host = _host(target)
        if host not in permitted:
            await permit(host)
            permitted.add(host)
    raise ToolError(f"{url} redirects more than {MAX_REDIRECTS} times.")


def _parse(url: str, base: "httpx2.URL | None" = None) -> "httpx2.URL":
    import httpx2

    url = url.strip()
    if len(url) > MAX_URL_CHARS:
        raise ToolError(f"A URL has at most {MAX_URL_CHARS} characters.")
    try:
        parsed = base.join(url) if base else httpx2.URL(url)
        named = re.fullmatch(r"[\w.:-]+", parsed.raw_host.decode()) and parsed.host
    except (httpx2.InvalidURL, ValueError) as error:
        raise ToolError(f"{url!r} is not a valid URL: {error}") from None
    if parsed.scheme not in ("http", "https") or not named or not 0 <= (parsed.port or 0) < 2**16:
        raise ToolError(f"{url!r} is not a URL that starts with http:// or https:// and a host.")
    if parsed.userinfo:
        # In `https://example.com@other.test`, a person sees the wrong host.
        raise ToolError("A URL with a user name or a password is not fetched.")
    return parsed


def _host(url: "httpx2.URL") -> str:
    return url.netloc.decode().lower()


async def _get(
    url: "httpx2.URL", env: Mapping[str, str], permitted: set[str]
) -> tuple["httpx2.Response", bytes]:
    """The body is at most one chunk longer than its limit."""
    import httpx2

    from agentls.system.network import open_network, proxy_for

    async def check_address(event: str, info: dict[str, Any]) -> None:
        if event == "connection.connect_tcp.complete" and not proxy_for(str(url), env):
            stream = info["return_value"]
            address = ipaddress.ip_address(stream.get_extra_info("server_addr")[0])
            address = getattr(address, "ipv4_mapped", None) or address
            host = _host(url.copy_with(host=str(address)))
            expected = host in permitted or re.search(r"(^|\.)localhost\.?$", url.host)
            if (address.is_loopback or address.is_link_local) and not expected:
                await stream.aclose()
                raise _LocalAddress(host)

    request = httpx2.Request("GET", url, headers=_HEADERS, extensions={"trace": check_address})
    body = bytearray()
    try:
        network = await asyncio.to_thread(open_network, str(url), env)
        async with asyncio.timeout(TIMEOUT_SECONDS), network:
            response = await network.handle_async_request(request)
            if not response.has_redirect_location:
                limit = MAX_TEXT_BYTES
                if _media_type(response) in ATTACHABLE:
                    limit = MAX_ATTACHMENT_BYTES
                async for chunk in response.aiter_bytes():
                    body += chunk
                    if len(body) > limit:
                        break
    except TimeoutError:
        raise ToolError(f"{_host(url)} did not answer within {TIMEOUT_SECONDS} s.") from None
    except (httpx2.HTTPError, AgentlsError, OSError) as error:
        raise ToolError(f"Cannot fetch {url}: {str(error) or type(error).__name__}") from None
    return response, bytes(body)


def _media_type(response: "httpx2.Response") -> str:
    return str(response.headers.get("content-type", "")).partition(";")[0].strip().lower()


def _result(url: "httpx2.URL", response: "httpx2.Response", body: bytes) -> ToolResult:
    media_type = _media_type(response)
    if media_type in ATTACHABLE and response.is_success:
        if len(body) > MAX_ATTACHMENT_BYTES:
            raise ToolError(f"{url} is larger than {MAX_ATTACHMENT_BYTES >> 20} MiB.")
        attachment = Attachment(media_type, base64.b64encode(body).decode())
        return ToolResult(f"{url} is attached ({media_type}).", attachments=(attachment,))
    if "html" in media_type:
        from agentls.tools.web.html_text import html_text

        text = html_text(body[:MAX_TEXT_BYTES], response.charset_encoding, str(url))
    else:
        text = body[:MAX_TEXT_BYTES].decode(response.encoding or "utf-8", errors="replace")
    if not response.is_success:
        raise ToolError(f"{url} answered HTTP {response.status_code}. {text[:1000]}".strip())
    if "\0" in text:
        raise ToolError(f"{url} is {media_type or 'binary'}, not text, an image or a PDF.")
    if len(body) > MAX_TEXT_BYTES:
        text += f"\n[Only the first {MAX_TEXT_BYTES >> 20} MiB were fetched.]"
    return ToolResult(text.removeprefix("\ufeff").strip() or "The page has no text.")
