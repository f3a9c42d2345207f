"""The proxy and the certificates that a client's environment names, for all that we send."""

import re
import ssl
import sys
import urllib.request
from collections.abc import Mapping

import httpx2

from agentls_protocol.errors import AgentlsError

CONNECT_SECONDS = 10
KEEPALIVE_SECONDS = 90
MAX_CONNECTIONS = 512
MAX_IDLE_CONNECTIONS = 32

_LOOPBACK = re.compile(r"localhost|127(\.\d+){3}|::1")


def open_network(url: str, env: Mapping[str, str]) -> httpx2.AsyncHTTPTransport:
    """Connections to `url`, with the proxy and the certificates that `env` names."""
    limits = httpx2.Limits(
        max_connections=MAX_CONNECTIONS,
        max_keepalive_connections=MAX_IDLE_CONNECTIONS,
        keepalive_expiry=KEEPALIVE_SECONDS,
    )
    try:
        return httpx2.AsyncHTTPTransport(
            verify=tls_context(url, env), proxy=proxy_for(url, env), limits=limits, trust_env=False
        )
    except ImportError:
        message = "A SOCKS proxy needs the package socksio."
    except (ValueError, httpx2.InvalidURL):
        message = "HTTPS_PROXY, HTTP_PROXY or ALL_PROXY is not the URL of a proxy."
    raise AgentlsError("bad_config", message)


def tls_context(url: str, env: Mapping[str, str]) -> ssl.SSLContext:
    if url.startswith("http:"):
        return ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)  # Never used; loading roots takes 30 ms.
    file, folder = env.get("SSL_CERT_FILE") or None, env.get("SSL_CERT_DIR") or None
    # On Linux, httpx's context would load the same roots again for each connection.
    if file or folder or (sys.platform == "linux" and ssl.get_default_verify_paths().cafile):
        try:
            return ssl.create_default_context(cafile=file, capath=folder)
        except OSError as error:
            message = f"Cannot load the certificates in SSL_CERT_FILE or SSL_CERT_DIR: {error}."
            raise AgentlsError("bad_config", message) from None
    return httpx2.create_ssl_context(trust_env=False)


def proxy_for(url: str, env: Mapping[str, str]) -> str | None:
    def read(kind: str) -> str:
        return (env.get(f"{kind}_proxy") or env.get(f"{kind.upper()}_PROXY") or "").strip()

    target = httpx2.URL(url)
    proxy = read(target.scheme) or read("all")
    # Documented behaviour of urllib, though its type stubs leave the function out.
    bypass = urllib.request.proxy_bypass_environment  # type: ignore[attr-defined]
    if not proxy or _LOOPBACK.fullmatch(target.host):
        return None
    if bypass(target.netloc.decode(), {"no": read("no")}):
        return None
    return proxy if "://" in proxy else f"http://{proxy}"
