"""Servers that the tests set up on loopback, and ways to watch their processes."""

import asyncio
import contextlib
import json
import socket
import sys
import threading
import urllib.request
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

NOTES = str(Path(__file__).with_name("notes_server.py"))


def notes(*quirks, **entry):
    """The configuration of `notes_server.py`, with its journal in the workspace."""
    env = {"JOURNAL": "${workspaceFolder}/journal"} | entry.pop("env", {})
    return {"command": sys.executable, "args": ["-S", NOTES, *quirks], "env": env, **entry}


def journal(ws, method):
    path = ws / "journal"
    entries = map(json.loads, path.read_text().splitlines() if path.exists() else [])
    return [entry for entry in entries if entry.get("method") == method]


async def with_servers(editor, policy="allow_all", rules=(), **servers):
    profile = {"policy": policy, "rules": list(rules), "mcp_servers": servers}
    return await editor.create(profile=profile)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


async def browse(url):
    """The page as the user's browser gets it."""

    def get():
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(url) as page:
            return page.read().decode()

    return await asyncio.to_thread(get)


class Site(ThreadingHTTPServer):
    """`pages` maps a path to (status, headers, body), or to a function of the request."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Page)
        self.host = f"127.0.0.1:{self.server_port}"
        self.url = f"http://{self.host}"
        self.pages = {}
        self.requests = []

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *exc):
        self.shutdown()
        self.server_close()

    def serve(self, path, body, kind="text/plain", status=200, **headers):
        headers = {name.replace("_", "-"): value for name, value in headers.items()}
        self.pages[path] = status, {"content-type": kind, **headers}, body
        return self.url + path

    def redirect(self, path, to):
        return self.serve(path, "", status=302, location=to)


class Page(BaseHTTPRequestHandler):
    def log_message(self, format, *args):
        pass

    def do_GET(self):
        self.body = self.rfile.read(int(self.headers.get("content-length", 0)))
        self.server.requests.append(self)
        page = self.server.pages.get(self.path, (404, {}, "Nothing here"))
        status, headers, body = page(self) if callable(page) else page
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()
        if self.command == "HEAD":
            return
        with contextlib.suppress(ConnectionError):
            for chunk in [body] if isinstance(body, str | bytes) else body:
                self.wfile.write(chunk.encode() if isinstance(chunk, str) else chunk)

    do_HEAD = do_POST = do_DELETE = do_GET
