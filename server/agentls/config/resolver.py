"""Follows `extends` through the layers: built-in, the user's, a project's."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field

from agentls.config.formats.document import suggest
from agentls.config.layer import Layer, ProfileFile, Source
from agentls.config.merge import extend
from agentls.config.profile import Profile
from agentls.config.tool_check import UnknownTool, unknown_tools

MAX_EXTENDS_DEPTH = 16


@dataclass(frozen=True)
class Resolved:
    source: Source
    file: ProfileFile
    profile: Profile | None
    """None if it is broken, or a profile that it extends is."""
    has_policy: bool = False
    unknown: Sequence[UnknownTool] = ()
    """Errors, unless a client brings tools of these names."""
    users_own: list[Profile] = field(default_factory=list)
    """The user's profiles that it extends or shadows."""

    @property
    def usable(self) -> bool:
        return self.profile is not None and self.has_policy and not self.unknown


class Resolver:
    """Resolves one layer. It sees the layers below, so a project never alters a user's profile."""

    def __init__(
        self,
        layer: Layer,
        below: Mapping[str, Resolved],
        tools: Collection[str],
        servers: Collection[str],
    ) -> None:
        self._layer = layer
        self._below = below
        self._tools = tools
        self._servers = servers
        self._done: dict[str, Resolved] = {}

    def resolve_all(self) -> dict[str, Resolved]:
        return {name: self._named(name, ()) for name in self._layer.profiles}

    def resolve(self, file: ProfileFile, chain: tuple[str, ...] = ()) -> Resolved:
        source, own = self._layer.source, file.profile
        broken = Resolved(source, file, None)
        if own is None:
            return broken
        profile, has_policy = own, file.has_policy
        related = [self._below[own.name]] if own.name in self._below else []
        unknown: list[UnknownTool] = []
        if own.extends:
            base = self._base(file, own.extends, chain)
            if base is None or base.profile is None:
                return broken
            profile = extend(base.profile, own, has_policy)
            has_policy |= base.has_policy
            unknown += base.unknown
            related.append(base)
        if source == "project" and profile.policy == "allow_all":
            message = f"`{own.extends}` is allow_all, which a project may not choose."
            file.document.report(("extends",), f"{message} Set another `policy`.")
            return broken
        users_own = [p for r in related if r.source == "project" for p in r.users_own]
        for other in related:
            if other.source == "user" and other.profile:
                users_own.append(other.profile)
            elif other.source == "user" and source == "project":
                # Its deny rules cannot be known, and would be lost.
                file.document.report((), f"It replaces a broken profile: {_first_error(other)}")
                return broken
        servers = {*self._servers, *profile.mcp_servers}
        unknown += unknown_tools(file.document, own, self._tools, servers)
        return Resolved(source, file, profile, has_policy, unknown, users_own)

    def _named(self, name: str, chain: tuple[str, ...]) -> Resolved:
        if name not in self._done:
            self._done[name] = self.resolve(self._layer.profiles[name], (*chain, name))
        return self._done[name]

    def _base(self, file: ProfileFile, name: str, chain: tuple[str, ...]) -> Resolved | None:
        # A profile that extends its own name builds on the one that it shadows.
        if chain[-1:] == (name,) and name in self._below:
            base = self._below[name]
        elif name in chain:
            circle = " -> ".join((*chain[chain.index(name) :], name))
            file.document.report(("extends",), f"`extends` goes round in a circle: {circle}.")
            return None
        elif len(chain) > MAX_EXTENDS_DEPTH:
            file.document.report(("extends",), f"`extends` goes over {MAX_EXTENDS_DEPTH} deep.")
            return None
        elif name in self._layer.profiles:
            base = self._named(name, chain)
        elif name in self._below:
            base = self._below[name]
        else:
            hint = suggest(name, [*self._layer.profiles, *self._below])
            file.document.report(("extends",), f"No profile is named `{name}`.{hint}")
            return None
        if base.profile is None:
            file.document.report(("extends",), f"`{name}` is broken: {_first_error(base)}")
        return base


def _first_error(resolved: Resolved) -> str:
    document = resolved.file.document
    return document.explain(document.errors[:1])
