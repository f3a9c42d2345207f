"""A package registry on loopback, and a company's proxy that stands for the whole internet."""

import base64
import contextlib
import hashlib
import io
import json
import select
import socket
import socketserver
import ssl
import subprocess
import tarfile
import threading
import zipfile

from tests.support.programs import program


def zipped(files):
    with zipfile.ZipFile(data := io.BytesIO(), "w") as archive:
        for name, text in files.items():
            archive.writestr(name, text)
    return data.getvalue()


def tarred(files):
    with tarfile.open(fileobj=(data := io.BytesIO()), mode="w:gz") as archive:
        for name, text in files.items():
            member = tarfile.TarInfo(name)
            member.size = len(text)
            archive.addfile(member, io.BytesIO(text.encode()))
    return data.getvalue()


def publish(site, url):
    """The package `answer`, whose `N` is 42, for Python, Node, Rust and Go."""

    def serve(path, body, kind="text/plain"):
        site.serve(path, body, kind, content_length=str(len(body)))

    info, wheel = "answer-1.0.dist-info", "answer-1.0-py3-none-any.whl"
    contents = {
        "answer.py": "N = 42\n",
        f"{info}/METADATA": "Metadata-Version: 2.1\nName: answer\nVersion: 1.0\n",
        f"{info}/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
        f"{info}/RECORD": "",
    }
    serve("/simple/answer/", f'<a href="/{wheel}">{wheel}</a>', "text/html")
    serve(f"/{wheel}", zipped(contents), "application/zip")

    manifest = {"name": "answer", "version": "1.0.0"}
    tarball = tarred(
        {"package/package.json": json.dumps(manifest), "package/index.js": "exports.N = 42"}
    )
    integrity = "sha512-" + base64.b64encode(hashlib.sha512(tarball).digest()).decode()
    versions = {"1.0.0": manifest | {"dist": {"tarball": f"{url}/a.tgz", "integrity": integrity}}}
    packument = {"name": "answer", "dist-tags": {"latest": "1.0.0"}, "versions": versions}
    serve("/answer", json.dumps(packument), "application/json")
    serve("/a.tgz", tarball, "application/gzip")

    cargo_toml = '[package]\nname = "answer"\nversion = "1.0.0"\n'
    crate = tarred({"answer-1.0.0/Cargo.toml": cargo_toml, "answer-1.0.0/src/lib.rs": ""})
    entry = {"name": "answer", "vers": "1.0.0", "deps": [], "features": {}}
    serve("/config.json", json.dumps({"dl": f"{url}/crates"}))
    serve("/an/sw/answer", json.dumps(entry | {"cksum": hashlib.sha256(crate).hexdigest()}))
    serve("/crates/answer/1.0.0/download", crate, "application/gzip")

    module, go_mod = "/example.test/answer/@v/v1.0.0", "module example.test/answer\n"
    serve(f"{module}.info", '{"Version": "v1.0.0"}')
    serve(f"{module}.mod", go_mod)
    serve(f"{module}.zip", zipped({"example.test/answer@v1.0.0/go.mod": go_mod}))

    serve("/repo.git/info/refs?service=git-upload-pack", f"{'4' * 40}\trefs/heads/main\n")
    serve("/repo.git/HEAD", "ref: refs/heads/main\n")


def certify(folder, name):
    """A server's TLS context for `name` and 127.0.0.1, and the file of the authority behind it."""
    new = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes"
    leaf = f"-addext subjectAltName=DNS:{name},IP:127.0.0.1 -addext basicConstraints=CA:FALSE"
    for words in (
        f"{new} -subj /CN=authority -addext keyUsage=keyCertSign -keyout ca.key -out ca.crt",
        f"{new} -subj /CN={name} {leaf} -CA ca.crt -CAkey ca.key -keyout key -out leaf.crt",
    ):
        command = [program("openssl"), *words.split()]
        subprocess.run(command, cwd=folder, check=True, capture_output=True)
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    context.load_cert_chain(folder / "leaf.crt", folder / "key")
    return context, folder / "ca.crt"


class CompanyProxy(socketserver.ThreadingTCPServer):
    """Whatever the host, it leads to `site`. `heads` holds what it was asked."""

    daemon_threads = True

    def __init__(self, site):
        super().__init__(("127.0.0.1", 0), _Relay)
        self.site, self.heads = site, []
        url = f"http://me:p%40ss@127.0.0.1:{self.server_address[1]}"
        self.env = {"HTTPS_PROXY": url, "HTTP_PROXY": url}

    @property
    def targets(self):
        return [head.split()[1] for head in self.heads]

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *exc):
        self.shutdown()
        self.server_close()


class _Relay(socketserver.BaseRequestHandler):
    def handle(self):
        first = self.request.recv(65536)
        self.server.heads.append(first.decode("latin-1"))
        site = socket.create_connection(self.server.site.server_address)
        with site, contextlib.suppress(OSError):
            if first.startswith(b"CONNECT"):
                self.request.sendall(b"HTTP/1.1 200 OK\r\n\r\n")
            else:
                site.sendall(first)
            other = {self.request: site, site: self.request}
            while data := (ready := select.select(other, [], [])[0][0]).recv(65536):
                other[ready].sendall(data)
