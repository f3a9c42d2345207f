"""What a project's files want, in a form that tells a widening from a narrowing.

A *grant* is something that the project gains; a *guard* is a restriction that it puts on itself.
Trust lasts while no grant is new or higher, and no guard is gone or lower.
"""

import hashlib
import json
import shlex
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from agentls.config.allowance import Allowance
from agentls.config.formats.document import printable
from agentls.config.profile import GATES, Hook, McpServer, Profile, Rule
from agentls.config.settings import Settings

_ALL = "every agent"


class Wish(NamedTuple):
    text: str
    """For a guard, what its loss would mean."""
    keys: Sequence[str]
    """Its own key, then those of broader wishes that cover it."""
    level: float = 1
    guard_of: str | None = None
    """For a guard, the key of the grant that it restricts, or "" for the whole project."""
    routine: bool = False
    """Not worth a line when a project is first trusted."""


def collect_wishes(
    settings: Settings, profiles: Sequence[Profile], scripts: Mapping[Path, str], workspace: Path
) -> list[Wish]:
    every_rule = [*settings.rules, *(rule for profile in profiles for rule in profile.rules)]
    broad_deny = any("*" in (rule.deny or "") for rule in every_rule)
    wishes = list(_common(_ALL, "", settings, broad_deny))
    for secret in settings.secrets:
        wishes.append(_guard(f"{secret} is no longer secret", "", "secret", secret))
    wishes += [_grant(f"{_ALL} gets the skills in {folder}") for folder in settings.skills]
    for profile in profiles:
        who = f"profile {profile.name}"
        level = 1 if profile.policy == "read_only" else 2
        wishes.append(Wish(f"{who} has the policy {profile.policy}", [_key(who)], level))
        wishes += _common(who, _key(who), profile, broad_deny)
        wishes += _abilities(who, profile)
        wishes += _triggers(who, profile)
    for path, content in sorted(scripts.items()):
        wishes += [script_wish(path, content, workspace)] if content != "missing" else []
    return [wish._replace(text=printable(wish.text)) for wish in wishes]


def script_wish(path: Path, content: str, workspace: Path) -> Wish:
    name = str(path.relative_to(workspace))
    return Wish(f"runs the script {name} as it is now", [_key(name, content)])


def hook_wish(hook: Hook) -> Wish:
    """For a hook in `config.yaml`."""
    return next(_hook(_ALL, "", hook))


def is_granted(wish: Wish, trusted: Sequence[Wish]) -> bool:
    return _covered(wish, _levels(other for other in trusted if other.guard_of is None))


def unmet(wishes: Sequence[Wish], trusted: Sequence[Wish]) -> list[str]:
    """A line for each way in which `wishes` go beyond what was trusted."""
    granted = _levels(wish for wish in trusted if wish.guard_of is None)
    guarded = _levels(wish for wish in wishes if wish.guard_of is not None)
    grants = [wish for wish in wishes if wish.guard_of is None]
    alive = {"", *(key for wish in grants for key in wish.keys)}
    lines = [wish.text for wish in grants if not _covered(wish, granted)]
    lines += [w.text for w in trusted if w.guard_of in alive and not _covered(w, guarded)]
    return list(dict.fromkeys(lines))


def _levels(wishes: Iterable[Wish]) -> dict[str, float]:
    return {wish.keys[0]: wish.level for wish in sorted(wishes, key=lambda wish: wish.level)}


def _covered(wish: Wish, levels: Mapping[str, float]) -> bool:
    return any(key in levels and levels[key] >= wish.level for key in wish.keys)


def _key(*parts: Any) -> str:
    """Hashed, since a server's settings may hold a token."""
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:32]


def _grant(text: str, *identity: Any) -> Wish:
    return Wish(text, [_key(*identity or [text])])


def _guard(text: str, of: str, *identity: Any, level: float = 1) -> Wish:
    return Wish(text, [_key(of, *identity)], level, of)


def _common(who: str, key: str, owner: Profile | Settings, broad_deny: bool) -> Iterator[Wish]:
    if name := owner.image_model:
        yield _grant(f"{who} makes images with the model {name}", who, "image_model", name)
    if owner.model:
        yield _grant(f"{who} uses the model {owner.model}", who, "model", owner.model)
    if live := owner.live_model:
        yield _grant(f"{who} sends your voice to the model {live}", who, "live_model", live)
    for rule in owner.rules:
        yield from _rule(who, key, rule, broad_deny)
    for hook in owner.hooks:
        yield from _hook(who, key, hook)
    for name, server in owner.mcp_servers.items():
        yield from _server(who, name, server)
    for scope, caps in owner.limits:
        for name, value in caps:
            if value is not None:
                text = f"{who} may go beyond {scope}.{name} of {value:g}"
                yield _guard(text, key, scope, name, level=-value)


def _rule(who: str, key: str, rule: Rule, broad_deny: bool) -> Iterator[Wish]:
    scope = rule.path or rule.command or rule.host
    what = f"{rule.tool} ({scope})" if scope else rule.tool
    scopes: list[Any] = [(rule.path, rule.command, rule.host)]
    if rule.path and ".." not in (parts := rule.path.split("/")):
        scopes += [("/".join([*parts[:n], "**"]), None, None) for n in range(1, len(parts))]
    if rule.command and (words := rule.command.split()):
        scopes += [(None, " ".join(words[:n]), None) for n in range(1, len(words))]
    # A deny of `*` with a scope always wins, while one without can be outranked.
    if not (rule.deny and "*" in rule.tool):
        scopes.append((None, None, None))
    keys = [_key(who, "rule", rule.tool, scope) for scope in scopes]
    if rule.allow:
        yield Wish(f"{who} may use {what} without asking", keys, 2)
    elif rule.deny:
        yield Wish(f"{who} is no longer denied {what}", keys, 2, key)
    else:
        yield Wish(f"{who} no longer has to ask for {what}", keys, 1, key)
        # An `ask` can outrank a broader deny, or offer a tool that read_only lacks.
        if broad_deny or rule.tool in ("*", "run_command") or "/" in rule.tool:
            yield Wish(f"{who} may ask to use {what}", keys, 1)


def _hook(who: str, key: str, hook: Hook) -> Iterator[Wish]:
    what = hook.command or f"the plugin {hook.plugin}"
    identity = (who, hook.event, hook.command, hook.plugin)
    keys = [_key(*identity, hook.tool), _key(*identity, None)]
    yield Wish(f"{who} runs at {hook.event}, outside the sandbox: {what}", keys)
    if hook.event in GATES:
        yield Wish(f"{who} is no longer checked by: {what}", keys, 1, key)


def _server(who: str, name: str, server: McpServer) -> Iterator[Wish]:
    if server.command:
        words = [*(f"{k}={v}" for k, v in server.env.items()), server.command, *server.args]
        where = f" in {server.cwd}" if server.cwd else ""
        text = f"{who} starts the MCP server {name}{where}, outside the sandbox: "
        text += shlex.join(words)
    else:
        # A `${VAR}` in a header sends one of the user's secrets away, so it must be seen.
        sent = "".join(f", sending {k}: {v}" for k, v in server.headers.items() if "${" in v)
        text = f"{who} connects to the MCP server {name} at {server.url}{sent}"
    launch = server.model_dump(include={"command", "args", "env", "cwd", "url", "headers"})
    if client := server.oauth.model_dump(exclude_defaults=True):
        launch["oauth"] = client
        secret = server.oauth.client_secret or ""
        text += f", sending {secret} to {server.oauth.issuer}" if "${" in secret else ""
    yield (grant := _grant(text, who, name, launch))
    yield from _offered(who, f"{name}/", grant.keys[0], server.include, server.exclude)


def _offered(
    who: str, prefix: str, key: str, include: Sequence[str], exclude: Sequence[str]
) -> Iterator[Wish]:
    for glob in include:
        keys = [_key(who, "tools", prefix, glob), _key(who, "tools", prefix, "*")]
        yield Wish(f"{who} is offered the tools {prefix}{glob}", keys, routine=True)
    for glob in exclude:
        yield _guard(f"{who} is offered the tools {prefix}{glob}", key, glob)


def _abilities(who: str, profile: Profile) -> Iterator[Wish]:
    sandbox = profile.sandbox
    offered = ["*"] if profile.tools is None else profile.tools
    yield from _offered(who, "", _key(who), offered, profile.disable)
    for model in filter(None, (profile.fallback_model, profile.compaction.model)):
        yield _grant(f"{who} uses the model {model}", who, "model", model)
    lists: dict[str, Sequence[str]] = {
        "gets the tool": [*profile.enable, *_commands_by_listing(profile)],
        "uses the provider's": profile.features,
        "lets commands use": ["the network"] if sandbox.network is True else [],
        "lets commands connect to": [] if isinstance(sandbox.network, bool) else sandbox.network,
        "lets commands read": sandbox.read,
        "lets commands write": sandbox.write,
        "gives commands the variable": sandbox.env,
        "starts sub-agents of the profile": profile.subagents,
        "transfers to the profile": profile.transfer,
        "starts teammates of the profile": profile.team.profiles if profile.team else [],
    }
    yield from (_grant(f"{who} {verb} {item}") for verb, items in lists.items() for item in items)
    if profile.mode == "auto":
        yield _grant(f"{who} edits and runs commands without asking (mode auto)", who, "auto")
    elif profile.mode:
        level = 2 if profile.mode == "plan" else 1
        yield _guard(f"{who} leaves the mode {profile.mode}", _key(who), "mode", level=level)
    for key in (allowance := sandbox.allowance).above(Allowance()):
        text = f"{who} lets a command take {allowance.spelt(key)}"
        yield Wish(text, [_key(who, "allowance", key)], getattr(allowance, key))
    if profile.draft:
        yield _guard(f"{who} no longer works in a draft", _key(who), "draft")


def _commands_by_listing(profile: Profile) -> list[str]:
    """Under read_only, to list run_command is to enable it."""
    listed = profile.policy == "read_only" and "run_command" in (profile.tools or ())
    return ["run_command"] if listed else []


def _triggers(who: str, profile: Profile) -> Iterator[Wish]:
    for trigger in profile.triggers:
        holding = f" and holds {trigger.contains}" if trigger.contains else ""
        for glob in trigger.files or (["**"] if trigger.contains else []):
            keys = [_key(who, "files", glob, trigger.contains), _key(who, "files", glob, None)]
            yield Wish(f"{who} starts by itself when {glob} changes{holding}", keys)
            for left_out in trigger.exclude:
                yield _guard(f"{who} also starts for {left_out}", keys[0], left_out)
        if trigger.every:
            text = f"{who} starts by itself every {trigger.every:g} seconds"
            yield Wish(text, [_key(who, "every")], -trigger.every)
        if severity := trigger.diagnostics:
            text = f"{who} starts by itself on each new {severity}"
            yield Wish(text, [_key(who, "diagnostics")], 1 if severity == "error" else 2)
    units = {
        "runs_per_hour": "runs an hour",
        "tokens_per_day": "tokens a day",
        "cost_per_day": "dollars a day",
    }
    for cap, unit in units.items() if profile.triggers else ():
        total = sum(getattr(trigger.caps, cap) for trigger in profile.triggers)
        yield Wish(f"{who} has triggers that take up to {total:,} {unit}", [_key(who, cap)], total)
