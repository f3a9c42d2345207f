"""A `Confinement` as a Seatbelt profile. Of the rules that match a path, the last one decides."""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path

from agentls.sandbox.host import Host
from agentls.sandbox.sandbox import Confinement, SandboxError
from agentls.workspace.disk.paths import MARKERS, outermost, real, root_of

MAX_PATHS = 2000
MAX_PATH_BYTES = 1023

_BASE = Path(__file__).with_name("base.sb")
# A clone reads a file without opening it, and a hard link would give it a name with other rules.
_READ = "file-read* file-clone"
_WRITE = "file-write* file-link"
_ANY_NETWORK = """\
(allow network-outbound (remote ip "*:*") (literal "/private/var/run/mDNSResponder"))
(allow network-bind network-inbound (local ip "*:*"))
(allow system-socket (require-all (socket-domain AF_SYSTEM) (socket-protocol 2)))
(allow file-read* (literal "/private/var/run/resolv.conf" "/private/var/run/mDNSResponder"))
(allow mach-lookup
  (global-name "com.apple.trustd.agent" "com.apple.networkd" "com.apple.dnssd.service")
  (global-name "com.apple.SystemConfiguration.configd")
  (global-name "com.apple.SystemConfiguration.DNSConfiguration"))"""


class Profile:
    """Blocking. Paths are passed as parameters, so that no name is ever parsed as a rule."""

    def __init__(self, c: Confinement, env: Mapping[str, str], proxy_port: int | None) -> None:
        self._lines = [_BASE.read_text()]
        self._parameters: dict[Path, str] = {}
        host = Host(c.home, env, mac=True)
        opened = [r for r in c.roots if any(_is_marker_above(p, r) for p in c.protected)]
        roots = list(c.roots) if c.writable else []
        writable = [*roots, *c.write]
        own = [folder for folder in (c.tmp, c.caches if c.writable else None) if folder]
        personal = host.personal_folders()
        self.tools = _tools(host, personal, [*c.roots, *c.write])
        """What it may read of the user's toolchains and settings."""
        secrets = [path for path in host.secrets() if path not in (*c.read, *c.write)]

        self._rule("deny", _READ, personal)
        self._rule("allow", _READ, [*self.tools, *c.roots, *c.read, *c.write])
        self._rule("allow", _WRITE, writable)
        self._rule("deny", _WRITE, [*c.protected, *opened])
        for root in outermost(roots):
            self._deny_markers(root)
        self._rule("deny", f"{_READ} {_WRITE}", [*secrets, *c.hidden])
        # They lie in the daemon's cache folder, which is hidden.
        self._rule("allow", f"{_READ} {_WRITE}", own)

        # realpath looks at each folder and link on the way, and git at each file of its work tree.
        self._lines.append("(allow file-read-metadata (vnode-type DIRECTORY) (vnode-type SYMLINK))")
        self._rule("allow", "file-read-metadata", c.roots)
        # A folder that was renamed would take what is below it away from these rules.
        tops, guarded = [*writable, *own], [*c.protected, *c.hidden, *secrets]
        above = {folder for path in guarded for folder in path.parents if root_of(folder, tops)}
        self._rule("deny", "file-write-unlink", [*tops, *sorted(above)], "literal")

        self._rule("allow", "network-bind network-inbound network-outbound", own[:1])
        if c.network == "all":
            self._lines.append(_ANY_NETWORK)
        elif proxy_port:
            self._lines.append(f'(allow network-outbound (remote tcp "localhost:{proxy_port}"))')

    @property
    def options(self) -> list[str]:
        """For sandbox-exec."""
        defined = [f"-D{name}={path}" for path, name in self._parameters.items()]
        return ["-p", "\n".join(self._lines), *defined]

    def _rule(
        self, action: str, operations: str, paths: Iterable[Path], extent: str = "subpath"
    ) -> None:
        # With no filter, a rule would hold for every path.
        if filters := [f"({extent} {self._named(path)})" for path in dict.fromkeys(paths)]:
            self._lines.append(f"({action} {operations} {' '.join(filters)})")

    def _deny_markers(self, root: Path) -> None:
        """New ones too: nothing here can check a repository's settings as they are written."""
        names = "|".join("".join(map(_any_case, marker[1:])) for marker in MARKERS)
        below = f'(subpath {self._named(root)}) (regex #"/\\.({names})(/|$)")'
        self._lines.append(f"(deny {_WRITE} (require-all {below}))")

    def _named(self, path: Path) -> str:
        if len(os.fsencode(path)) > MAX_PATH_BYTES:
            raise SandboxError(f"{path} is longer than the {MAX_PATH_BYTES} bytes of a rule")
        name = self._parameters.setdefault(path, f"P{len(self._parameters)}")
        if len(self._parameters) > MAX_PATHS:
            problem = f"over {MAX_PATHS} paths would have to be hidden or protected"
            raise SandboxError(f"{problem}. A rule that denies their folder takes only one")
        return f'(param "{name}")'


def _is_marker_above(path: Path, root: Path) -> bool:
    return path.name in MARKERS and path in root.parents


def _tools(host: Host, personal: list[Path], changeable: list[Path]) -> list[Path]:
    found = []
    for path in filter(os.path.exists, host.toolchains()):
        named, target = real(path.parent) / path.name, real(path)
        # What a command can write, it can turn into a link to anything.
        planted = root_of(path, changeable) or root_of(named, changeable)
        if not planted and not any(root_of(folder, [target]) for folder in personal):
            found.append(target)
    return found


def _any_case(letter: str) -> str:
    return "(s|S|ſ)" if letter == "s" else f"[{letter}{letter.upper()}]"
