"""Disks in memory that find a file as NTFS and APFS are documented to, apart from our rules."""

import errno
import ntpath
import re
import unicodedata
from dataclasses import dataclass, field


@dataclass(eq=False)
class Node:
    name: str
    parent: "Node | None" = None
    children: list = field(default_factory=list)
    target: str | None = None
    short: str | None = None

    @property
    def names(self):
        return (*self.parent.names, self.name) if self.parent else ()


class ModelDisk:
    def __init__(self, files, links):
        self.top = Node("")
        for path in [*files, *links]:
            node = self.top
            for name in self.parts(path):
                node = self.child(node, name) or self.add(node, name)
            node.target = links.get(path)

    def add(self, folder, name):
        folder.children.append(Node(name, folder))
        return folder.children[-1]

    def child(self, folder, name):
        wanted = self.key(name)
        found = (n for n in folder.children if wanted in (self.key(n.name), n.short))
        return next(found, None)

    def walk(self, path, follow=True, depth=0):
        """The last node that exists, and the names that do not."""
        if depth > 8:
            raise OSError(errno.ELOOP, "too many links")
        node, missing, names = self.top, [], self.parts(path)
        for index, name in enumerate(names, 1):
            if name == "..":
                node = node if missing else node.parent or node
                missing = missing[:-1]
            elif missing or not (child := self.child(node, name)):
                missing.append(name)
            elif child.target and (follow or index < len(names)):
                node, missing = self.walk(child.target, True, depth + 1)
            else:
                node = child
        return node, missing

    def opened(self, path, follow=True):
        """What a program that is given this path would read or make, in one spelling."""
        node, missing = self.walk(str(path), follow)
        return "/".join(map(self.key, (*node.names, *missing)))

    def exists(self, path):
        return not self.walk(path, follow=False)[1]

    def is_link(self, path):
        return self.exists(path) and bool(self.walk(path, follow=False)[0].target)

    def is_same(self, one, other):
        return self.walk(one) == self.walk(other)

    def names(self, folder):
        return [node.name for node in self.walk(folder)[0].children]


class Ntfs(ModelDisk):
    def __init__(self, files, links):
        self.contacted = set()
        super().__init__(files, links)

    def key(self, name):
        return "".join(c.upper() if len(c.upper()) == 1 else c for c in name)

    def add(self, folder, name):
        node = super().add(folder, name)
        stem, extension = ntpath.splitext(name.lstrip("."))
        if name.startswith(".") or len(stem) > 8 or len(extension) > 4:
            node.short = f"{stem.replace('.', '')[:6]}~1{extension[:4]}".upper()
        return node

    def parts(self, path):
        path = re.sub(r"^\\\\[?.]\\(?=\w:)", "", path.replace("/", "\\"))
        if share := re.match(r"(?i)\\\\(?:\?\\unc\\)?([^\\]+)\\([^\\]+)", path):
            self.contacted.add(share[1])
            drive = "C:" if share[2].lower() == "c$" else f"{share[1]}-{share[2]}:"
            path = drive + path[share.end() :]
        drive, *names = re.sub(r"^([^\\]*:)\\?", r"\1\\", path).split("\\")
        names = ntpath.normpath("\\".join(["", "", *names]).replace("\\\\", "\\")).split("\\")
        return [drive, *filter(None, (name.partition(":")[0].rstrip(". ") for name in names))]

    def realpath(self, path, *, strict=False):
        node, missing = self.walk(path)
        if strict and missing:
            raise FileNotFoundError(errno.ENOENT, "not found")
        drive, *names = (*node.names, *missing)
        return "\\".join([drive, *names]) + "\\" * (not names)


class Apfs(ModelDisk):
    def __init__(self, files, links, *, sensitive=False):
        self.sensitive = sensitive
        super().__init__([*files, "/System/Volumes/Data"], links)

    def key(self, name):
        name = unicodedata.normalize("NFD", name)
        return name if self.sensitive else unicodedata.normalize("NFD", name.casefold())

    def parts(self, path):
        return [name for name in path.split("/") if name not in ("", ".")]

    def child(self, folder, name):
        firmlink = folder.names == ("System", "Volumes", "Data")
        return super().child(self.top if firmlink else folder, name)

    def names(self, folder):
        firmlink = self.walk(folder)[0].names == ("System", "Volumes", "Data")
        return super().names("/" if firmlink else folder)

    def realpath(self, path, *, strict=False, depth=0):
        """As Python's, which keeps the spelling that it is given."""
        if depth > 8:
            raise OSError(errno.ELOOP, "too many links")
        real = ""
        for name in self.parts(path):
            real = real.rpartition("/")[0] if name == ".." else f"{real}/{name}"
            if strict and not self.exists(real):
                raise FileNotFoundError(errno.ENOENT, "not found")
            if self.is_link(real):
                target = self.walk(real, follow=False)[0].target
                real = self.realpath(target, strict=strict, depth=depth + 1)
        return real or "/"
