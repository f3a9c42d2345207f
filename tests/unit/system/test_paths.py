"""Seeded properties: no Windows or macOS spelling gets past a root, a `deny` or a secret."""

import random
import sys
import unicodedata
from collections import Counter
from pathlib import PurePosixPath, PureWindowsPath
from types import SimpleNamespace

import pytest

from agentls.config.restrictions.readings import secret_readings
from agentls.policy.places import Places
from agentls.policy.rules import Ruling
from agentls.system import paths as system
from agentls.workspace.disk import paths
from agentls.workspace.disk.secrets import Secrets
from agentls.workspace.disk.self_running import runner_of
from tests.unit.system.model_disk import Apfs, Ntfs

CASES = 1200
SECRET = [".env", "deploy/id_rsa", ".ssh/known", "réservé/straße.txt", "vault/master-list.json"]
DENIED = ["confidential/plans.markdown", "données/clé.txt", "Keys/a.txt", "assets/große.bin"]
PROTECTED = [".git/config", ".agentls/config.yaml"]
SELF_RUNNING = [".vscode/tasks.json", ".husky/pre-commit"]
ORDINARY = ["src/main.py", "README.md", "docs/résumé.md"]
INSIDE = [*SECRET, *DENIED, *PROTECTED, *SELF_RUNNING, *ORDINARY]
OUTSIDE = ["../private.txt", "../work-old/a.txt", "out/private.txt", "src/up/private.txt"]
LINKED = ["alias/plans.markdown", "loop/a", "innocent"]


class Machine:
    def __init__(self, kind, monkeypatch, present):
        self.windows = kind == "windows"
        home = "C:/Users/José" if self.windows else "/Users/José"
        work = f"{home}/work"
        files = [f"{work}/{name}" for name in (INSIDE if present else ORDINARY)]
        files += [f"{home}/private.txt", f"{home}/work-old/a.txt"]
        links = {"out": home, "src/up": home, "alias": f"{work}/confidential"}
        links |= {"loop": f"{work}/loop", "innocent": f"{work}/.env"}
        links = {f"{work}/{name}": target for name, target in links.items()}
        if self.windows:
            self.disk = Ntfs(files, links)
        else:
            self.disk = Apfs(files, links, sensitive=kind == "case-sensitive macos")

        class Path(PureWindowsPath if self.windows else PurePosixPath):
            exists = lambda path: self.disk.exists(str(path))  # noqa: E731

        rules = (system.WindowsRules if self.windows else system.MacRules)(self.disk)
        original = system.RULES
        for name, module in list(sys.modules.items()):
            if name.startswith("agentls.") and getattr(module, "RULES", None) is original:
                monkeypatch.setattr(module, "RULES", rules)
        for name in ("workspace.disk.paths", "policy.places", "config.restrictions.readings"):
            monkeypatch.setattr(f"agentls.{name}.Path", Path)
        monkeypatch.setattr("agentls.config.locations.Path", Path)
        self.home, self.root = Path(home), Path(work)

    def resolve(self, name, follow=True):
        return paths.resolve(name, [self.root], follow=follow, unconfined=False)

    def spell(self, rng, name):
        """Mostly the same file, by any of the system's means."""
        absolute = rng.random() < 0.4
        names = [*(self.root.parts[1:] if absolute else ()), *name.split("/")]
        names = [self._name(rng, one) for one in names]
        if rng.random() < 0.2:
            at = rng.randrange(len(names))
            names[at:at] = rng.choice([["."], ["nothing", ".."], ["src", ".."], [".."]])
        if not self.windows:
            tops = ["/", "/", "//", "/System/Volumes/Data/", "/system/volumes/DATA/", "/.nofollow/"]
            tail = rng.choice(["", "", "", "", "/", "/..namedfork/rsrc", "/."])
            return rng.choice(tops) * absolute + "/".join(names) + tail
        tops = ["C:\\", "c:/", "\\", "C:", "D:\\", "\\\\?\\C:\\", "//?/c:/", "\\\\.\\C:\\"]
        tops += ["\\\\localhost\\c$\\", "//elsewhere/share/", "\\\\?\\UNC\\localhost\\C$\\"]
        joined = "".join(one + rng.choice("/\\") for one in names)[:-1]
        return rng.choice(["C:\\", rng.choice(tops)]) * absolute + joined

    def _name(self, rng, name):
        if name == ".." or rng.random() < 0.5:
            return name
        ways = [
            name.upper(),
            "".join(rng.choice([c, c.swapcase()]) for c in name),
            unicodedata.normalize("NFD", name),
            unicodedata.normalize("NFD", name.upper()),
            name.replace("s", "\u017f").replace("K", "\u212a"),
        ]
        if self.windows:
            stem, _, extension = name.lstrip(".").partition(".")
            ways += [f"{stem[:6]}~1{'.' * bool(extension)}{extension[:3]}"] * 2
            ways += [name + rng.choice([".", " ", ". .", "::$DATA", ":x", "::$INDEX_ALLOCATION"])]
        return rng.choice(ways)


@pytest.mark.parametrize("present", [True, False], ids=["existing", "new"])
@pytest.mark.parametrize("kind", ["windows", "macos", "case-sensitive macos"])
def test_no_spelling_gets_past_a_root_a_rule_or_a_secret(kind, present, monkeypatch):
    machine, rng, seen = Machine(kind, monkeypatch, present), random.Random(18), Counter()
    root, disk = machine.root, machine.disk
    # As people type them: in another case and form, with the system's own slashes.
    denied = ["confidential/**", "DONNE\u0301ES", f"{root / 'keys'}", "~/work/assets/gro*e.bin"]
    typed = ["réservé/straße.txt", str(root / "Vault" / "*.json")]
    secrets = Secrets.of(secret_readings(typed, root, machine.home), [root])
    config = SimpleNamespace(workspace=root, locations=SimpleNamespace(home=machine.home))
    files = SimpleNamespace(roots=[root], show=str, is_secret=None, scratch=None, names=None)
    places = Places(config, files)
    places.configuration = places.private = []
    rulings = [Ruling("deny", "*", True, pattern) for pattern in denied]
    guards = {
        "secret": (SECRET, lambda path: secrets.match(paths.relative(path, root))),
        "denied": (DENIED, lambda path: any(places.matches(one, path) for one in rulings)),
        "protected": (PROTECTED, places.is_protected),
        "self-running": (SELF_RUNNING, lambda path: runner_of(paths.relative(path, root))),
        "ordinary": (ORDINARY, None),
    }
    kinds = {disk.opened(root / n): kind for kind, (names, _) in guards.items() for n in names}
    for _ in range(CASES):
        name = machine.spell(rng, rng.choice([*INSIDE, *OUTSIDE, *LINKED]))
        follow = rng.random() < 0.8
        try:
            path = machine.resolve(name, follow)
        except paths.FileError:
            seen["refused"] += 1
            continue
        opened = disk.opened(path, follow)
        assert f"{opened}/".startswith(f"{disk.opened(root)}/"), name
        seen[found := kinds.get(opened)] += 1
        if found == "ordinary":
            assert not any(guard(path) for _, guard in guards.values() if guard), name
            # One spelling, so that buffers, locks and undo know it for one file.
            assert paths.relative(path, root) in ORDINARY, name
        elif found:
            assert guards[found][1](path), f"{name} is {found}"
    assert min(seen[kind] for kind in (*guards, "refused")) >= 10, seen
    assert not getattr(disk, "contacted", None)


def test_windows_names_that_are_not_what_they_seem_are_refused_with_the_reason(monkeypatch):
    machine = Machine("windows", monkeypatch, present=True)
    for reason, names in {
        "device": ["NUL", "src/con.txt", "aux .c", "COM¹", "lpt9.a.b", "CONOUT$", r"\\.\pipe\a"],
        "alternate data stream": ["README.md:hidden", "README.md::$DATA"],
        "dot or a space": ["new.", "src./main.py", "src /main.py", "..."],
        "drive letter": ["C:README.md", "D:"],
        "network share": [r"\\server\share\a", r"\\?\UNC\server\share\a"],
        "short name": ["NOTYET~1/a.txt"],
        "none of": ["a*.txt", "a<", "a\tb"],
        "outside the workspace": ["D:/Users/José/work/a", "/Users/a", "out/private.txt"],
    }.items():
        for name in names:
            with pytest.raises(paths.FileError, match=reason):
                machine.resolve(name)
    for name in ("console.txt", "com10", "null/a", "a.b.c", "long name with~1.txt"):
        assert paths.shown([machine.root], machine.resolve(name)) == name
    assert paths.shown([machine.root], machine.resolve(r"CONFID~1\PLANS~1.MAR")) == DENIED[0]


def test_editors_uris_on_windows_name_one_file(monkeypatch):
    Machine("windows", monkeypatch, present=True)
    for drive in ("/c%3A", "/C:", "C:", "localhost/c:"):
        path = paths.uri_to_path(f"file://{drive}/users/Jos%C3%A9/WORK/readme.md")
        assert str(path) == r"C:\Users\José\work\README.md"
    assert paths.uri_to_path("file:///work/a") is paths.uri_to_path("file:///c:/nul") is None
    rules, share = system.RULES, PureWindowsPath(r"\\server\share\work")
    assert rules.from_uri("server", "/share/work") == str(share)
    rules.check_volume(rules.join(share, "//SERVER/share/work/a"), [share])
