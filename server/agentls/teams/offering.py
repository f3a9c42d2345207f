"""Which of the tools an agent gets, and what its system prompt says about them."""

from collections.abc import Collection, Sequence

from agentls.policy.offers import asks_for
from agentls.turn.turn import Turn

_STATE = ("get_state", "set_state")
_MAIL = ("send_mail", "reply_mail", "list_team")
_BOARD = ("list_tasks", "add_tasks", "claim_task", "update_task")
TOOL_NAMES = (
    *("start_subagent", "merge_draft", "transfer", "spawn_teammate"),
    *(*_STATE, *_MAIL, *_BOARD, "update_plan", "explore"),
)
_WAITING = "To wait for mail, end your turn: it wakes you."


def subagents_of(turn: Turn) -> Sequence[str]:
    """A coding agent that lists none gets those that were written for other tools."""
    profile = turn.setup.profile
    if "subagents" in profile.model_fields_set or profile.subagents:
        return profile.subagents
    if not _codes(turn):
        return _for_long_jobs(turn)
    config, hidden = turn.setup.config, turn.setup.policy.hidden("view_file")
    found = config.foreign.subagents.items()
    foreign = [name for name, one in found if not (hidden and hidden(one.file.real))]
    return [*_for_long_jobs(turn), *foreign]


def _codes(turn: Turn) -> bool:
    return turn.setup.profile.policy != "read_only" and not turn.conversation.parent_id


def _for_long_jobs(turn: Turn) -> list[str]:
    """In a live conversation any agent may pass a long job on, under its own ceiling."""
    profile = turn.setup.profile
    if not turn.setup.live:
        return []
    if profile.name in turn.setup.config.profiles:
        return [profile.name]
    return ["ask" if profile.policy == "read_only" else "code"]


def tool_names(turn: Turn) -> list[str]:
    profile, conversation = turn.setup.profile, turn.conversation
    leads = bool(profile.team and not conversation.parent_id)
    in_team = leads or bool(conversation.spec.member)
    codes, subagents = _codes(turn), subagents_of(turn)
    plans = (codes and not (in_team or profile.board)) or asks_for(profile, "update_plan")
    return [
        *(["update_plan"] if plans else []),
        *(["explore"] if codes or asks_for(profile, "explore") else []),
        *(["start_subagent"] if subagents else []),
        *(["spawn_teammate"] if leads else []),
        *(["merge_draft"] if subagents or leads else []),
        *(["transfer"] if profile.transfer else []),
        *(name for name in _STATE if profile.transfer or asks_for(profile, name)),
        *(_MAIL if in_team else ()),
        *(_BOARD if in_team or profile.board else ()),
    ]


def instructions(turn: Turn, offered: Collection[str]) -> str:
    profile, conversation = turn.setup.profile, turn.conversation
    parts = []
    if "start_subagent" in offered:
        parts.append(_listing(turn, "Profiles for start_subagent", subagents_of(turn)))
    if "transfer" in offered:
        parts.append(_listing(turn, "Profiles for transfer", profile.transfer))
    if profile.team and "spawn_teammate" in offered:
        listing = _listing(turn, "Profiles for spawn_teammate", profile.team.profiles)
        parts.append(f"You lead a team, as `lead`. {_WAITING}\n{listing}")
    elif conversation.parent_id and conversation.spec.member:
        parts.append(f"You are `{conversation.spec.member}`, in the team of `lead`. {_WAITING}")
    elif conversation.parent_id:
        parts.append("Another agent gave you this task. It sees only your last message.")
    return "\n\n".join(parts)


def _listing(turn: Turn, title: str, names: Sequence[str]) -> str:
    config = turn.setup.config
    known = {**config.profiles, **{n: one.profile for n, one in config.foreign.subagents.items()}}
    lines = [f"- {n}: {known[n].description if n in known else ''}".rstrip(": ") for n in names]
    return "\n".join([f"{title}:", *lines])
