"""A shell command as a hook: the event on its standard input, a reply on its standard output."""

import asyncio
import json
import logging
import re
from collections.abc import Mapping
from subprocess import PIPE

from agentls.config.configuration import Configuration
from agentls.config.profile import Hook
from agentls.config.scripts import find_scripts
from agentls.hooks.reply import HookFailed, parse_reply
from agentls.system.process import spawn
from agentls.system.shell import hook_shell
from agentls.tools.truncate import truncate
from agentls.workspace.text.form import decode
from agentls_protocol.extensions import HookCall, HookReply

MAX_OUTPUT_BYTES = 2**20
REFUSAL_STATUS = 2

log = logging.getLogger(__name__)


async def run_command(
    hook: Hook, call: HookCall, config: Configuration, env: Mapping[str, str]
) -> HookReply:
    if config.trusted_scripts:
        changed = await asyncio.to_thread(
            lambda: config.changed_script(find_scripts([hook], (), config.workspace))
        )
        if changed:
            raise HookFailed(f"was not run: {changed} has changed. Run `agentls trust`")
    variables = {
        "AGENTLS_EVENT": call.event,
        "AGENTLS_AGENT_ID": call.agent_id,
        "AGENTLS_WORKSPACE": str(config.workspace),
        "AGENTLS_TOOL": call.tool or "",
    }
    argv, script = hook_shell().running(hook.command or "")
    variables |= script
    try:
        tree = await spawn(argv, cwd=config.workspace, env={**env, **variables}, stdin=PIPE)
    except (OSError, ValueError) as error:
        raise HookFailed(f"cannot start: {error}") from None
    try:
        process = tree.process
        assert process.stdin and process.stdout and process.stderr
        # Not drained: a hook need not read its input.
        process.stdin.write(json.dumps(call.to_json()).encode() + b"\n")
        process.stdin.close()
        output, errors = await asyncio.gather(_read(process.stdout), _read(process.stderr))
        status = await tree.wait()
    finally:
        await tree.aclose()
    if output or errors:
        log.debug("The hook %r printed %r and %r", hook.command, output[:2000], errors[:2000])
    return _reply(status, output, errors)


async def _read(stream: asyncio.StreamReader) -> str:
    try:
        await stream.readexactly(MAX_OUTPUT_BYTES + 1)
    except asyncio.IncompleteReadError as end:
        return decode(end.partial).strip()
    raise HookFailed(f"printed more than {MAX_OUTPUT_BYTES >> 20} MiB")


def _reply(status: int, output: str, errors: str) -> HookReply:
    if status == REFUSAL_STATUS:
        return HookReply(deny=truncate(errors or output))
    if status:
        raise HookFailed(f"ended with status {status}: {(errors or output)[-2000:]}".rstrip(": "))
    # Chatter may come before and after the reply, and must not hide a refusal.
    if not (start := re.search(r"^[ \t]*+(?=\{)", output, re.MULTILINE)):
        return HookReply()
    try:
        value, end = json.JSONDecoder().raw_decode(output, start.end())
    except (ValueError, RecursionError) as error:
        raise HookFailed(f"printed a reply that is not JSON: {error}") from None
    if re.search(r"^[ \t]*+\{", output[end:], re.MULTILINE):
        raise HookFailed("printed more than one reply")
    return parse_reply(value)
