"""The flags that `agentls run` shares with the actions of `agentls agents`."""

import os
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from pathlib import Path
from typing import Any, get_args

from agentls.cli.inputs import json_or_text, names, words
from agentls.cli.session import Session
from agentls_protocol import methods
from agentls_protocol.agents import Drain, Effort, Feature, Options
from agentls_protocol.editor import Severity
from agentls_protocol.wire import Mode, Preset

_CAPS = {
    "tokens": (int, "N", "tokens"),
    "cost": (float, "USD", "US dollars"),
    "requests": (int, "N", "model requests"),
    "tool_calls": (int, "N", "tool calls"),
    "seconds": (float, "S", "seconds"),
}


def choice(typed: str) -> str:
    return typed.strip().lower().replace("-", "_")


def add_recipe_flags(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--policy",
        type=choice,
        choices=get_args(Preset),
        help="by default the profile's, or else read_only; workspace_only with --mode",
    )
    parser.add_argument("--profile", type=words, help="such as ask, code or review")


def add_mode_flag(parser: Any) -> None:
    parser.add_argument(
        "--mode",
        type=choice,
        choices=get_args(Mode),
        help="auto edits and runs confined commands without asking; plan offers a plan first",
    )


async def recipe_from(session: Session) -> dict[str, Any]:
    """The fields of `agent/create`. A draft or a mode is only of use to one that may write."""
    args = session.args
    fields = {name: getattr(args, name) for name in ("profile", "policy", "model", "name", "draft")}
    if not (args.profile or args.policy):
        if profile := (await session.call(methods.PROFILE_LIST)).profile:
            fields["profile"] = profile
        else:
            fields["policy"] = "workspace_only" if args.draft or args.mode else "read_only"
    return fields


def add_progress_flags(parser: ArgumentParser) -> None:
    parser.add_argument(
        "-y",
        "--yes",
        action="store_true",
        help="allow the ordinary asks; never secrets, protected files or unconfined commands",
    )
    parser.add_argument("-q", "--quiet", action="store_true", help="show no progress")
    group = parser.add_argument_group("findings")
    add_format_flag(group)
    group.add_argument(
        "--fail-on",
        type=choice,
        choices=[*get_args(Severity), "any"],
        help="exit 1 on a finding of this severity or worse",
    )


def add_format_flag(parser: Any) -> None:
    parser.add_argument(
        "--format",
        type=choice,
        choices=["text", "json", "sarif"],
        help="print the findings alone, in this form",
    )


def add_option_flags(parser: ArgumentParser, title: str) -> None:
    add_mode_flag(group := parser.add_argument_group(title))
    add = group.add_argument
    add(
        "--add-dir",
        dest="add_dirs",
        metavar="FOLDER",
        type=_folder_uri,
        action="append",
        help="let the agent work in this folder too; repeatable",
    )
    add("--fallback-model", metavar="MODEL", help="takes over while the model is down")
    add("--effort", type=choice, choices=get_args(Effort), help="how much the model reasons")
    add(
        "--setting",
        metavar="KEY=VALUE",
        type=_setting,
        action="append",
        help="a model setting, such as temperature=0; repeatable",
    )
    add("--instructions", metavar="TEXT", type=words, help="replace the profile's instructions")
    add("--extra-instructions", metavar="TEXT", type=words, help="add to the instructions")
    add("--tools", metavar="GLOBS", type=names, help="offer only these, such as 'view_*,list_dir'")
    add(
        "--feature",
        dest="features",
        type=choice,
        choices=get_args(Feature),
        action="append",
        help="a tool that the provider runs itself; repeatable",
    )
    add("--drain", choices=get_args(Drain), help="how many queued messages enter at a time")
    add = parser.add_argument_group("limits").add_argument
    for prefix, scope in (("--max", "a turn"), ("--agent-max", "the agent's whole life")):
        for cap, (kind, metavar, unit) in _CAPS.items():
            flag = f"{prefix}-{cap.replace('_', '-')}"
            add(flag, type=kind, metavar=metavar, help=f"{unit} in {scope}")


def options_from(args: Namespace) -> dict[str, Any]:
    """The fields of `Options` that the flags set."""
    given = vars(args)
    fields = {name: given[name] for name in Options.model_fields if given.get(name) is not None}
    if args.setting:
        fields["model_settings"] = dict(args.setting)
    for scope, prefix in (("turn", "max_"), ("agent", "agent_max_")):
        if caps := {cap: given[prefix + cap] for cap in _CAPS if given[prefix + cap] is not None}:
            fields.setdefault("limits", {})[scope] = caps
    return fields


def _folder_uri(typed: str) -> str:
    if not typed or not os.path.isdir(folder := os.path.expanduser(typed)):
        raise ArgumentTypeError(f"{typed!r} is not a folder")
    return Path(folder).resolve().as_uri()


def _setting(typed: str) -> tuple[str, Any]:
    key, equals, value = typed.partition("=")
    if not equals or not key.strip():
        raise ArgumentTypeError("it must be KEY=VALUE, such as temperature=0")
    return words(key.strip()), json_or_text(value)
