"""Checks of the set-up, each problem with its fix. Nothing here contacts a provider."""

import asyncio
import importlib.util
import subprocess
from collections.abc import Iterator, Mapping
from typing import Literal

from agentls.config.loader import Configuration
from agentls.config.locations import expand_home
from agentls.config.settings import SandboxMode
from agentls.models.endpoint import find_endpoint
from agentls.models.names import ModelName, parse_name
from agentls.models.pool import check_extra, check_model
from agentls.sandbox.sandbox import Sandbox, SandboxError
from agentls.system.shell import command_shell
from agentls.workspace.disk.paths import MARKERS, uri_to_path
from agentls.workspace.search.ripgrep import find_ripgrep
from agentls_protocol.configuration import Check
from agentls_protocol.errors import AgentlsError

MAX_PROBLEMS = 20
VERSION_SECONDS = 20
NOT_CONTACTED = " (not contacted)"


async def diagnose(
    config: Configuration,
    env: Mapping[str, str],
    model: str | None,
    sandbox: Sandbox,
    mode: SandboxMode,
) -> list[Check]:
    def inspect() -> list[Check]:
        return [_model(config, env, model), *_configuration(config), _trust(config), _ripgrep()]

    checks = await asyncio.to_thread(inspect)
    checks.append(await _sandbox(config, env, sandbox, mode))
    return checks + await asyncio.to_thread(lambda: list(_workspace(config)))


def _ok(name: str, detail: str) -> Check:
    return Check(name=name, status="ok", detail=detail)


def _flaw(
    name: str, detail: str, fix: str, status: Literal["warning", "problem"] = "problem"
) -> Check:
    return Check(name=name, status=status, detail=detail, fix=fix)


def _model(config: Configuration, env: Mapping[str, str], model: str | None) -> Check:
    try:
        name = parse_name(check_model(model, config.settings), config.settings)
        if name.provider == "local":
            return _local_model(name, config)
        check_extra(name)
        endpoint = find_endpoint(name, env)
    except AgentlsError as error:
        # The model layer's messages name the way out.
        detail = "No model is set." if error.kind == "no_model" else "The model cannot be used."
        return _flaw("model", detail, error.message.removeprefix(detail).strip())
    return _ok("model", f"{name.given} at {endpoint.url}{NOT_CONTACTED}")


def _local_model(name: ModelName, config: Configuration) -> Check:
    if not importlib.util.find_spec("xllamacpp"):
        fix = "Install agentls again as `agentls[local]`, then run `agentls daemon stop`."
        return _flaw("model", f"{name.given} needs the extra `local`.", fix)
    if name.embedded:
        return _ok("model", f"{name.given}, a small model that is downloaded on first use")
    file = config.workspace / expand_home(name.model, config.locations.home)
    if not file.is_file():
        return _flaw("model", f"{file} does not exist.", "Give the whole path of a GGUF file.")
    return _ok("model", f"{name.given}, served on this machine")


def _configuration(config: Configuration) -> Iterator[Check]:
    for problem in config.problems[:MAX_PROBLEMS]:
        where = f"{uri_to_path(problem.uri) or problem.uri}:{problem.line}"
        severe = problem.severity == "error"
        fix = f"Correct {where}."
        yield _flaw("configuration", problem.message, fix, "problem" if severe else "warning")
    if (more := len(config.problems) - MAX_PROBLEMS) > 0:
        yield _flaw("configuration", f"And {more} more.", "Correct those above, and look again.")
    if not config.problems:
        profiles = ", ".join(sorted(config.profiles))
        yield _ok("configuration", f"{config.locations.config}; profiles: {profiles}")


def _trust(config: Configuration) -> Check:
    state = config.trust.state
    if state == "no_config":
        return _ok("trust", f"{config.workspace} has no files that need it")
    if state == "trusted":
        return _ok("trust", f"{config.workspace} is trusted")
    why = "now ask for more than you trusted" if state == "changed" else "are not trusted"
    detail = f"The files of {config.workspace} {why}, so their settings, profiles and servers wait."
    return _flaw("trust", detail, "Read them, then run `agentls trust` there.", "warning")


def _ripgrep() -> Check:
    try:
        program = find_ripgrep()
        version = subprocess.check_output(
            [program, "--version"], stdin=subprocess.DEVNULL, text=True, timeout=VERSION_SECONDS
        )
    except (OSError, subprocess.SubprocessError) as error:
        fix = "Install agentls again, or your system's ripgrep package."
        return _flaw("ripgrep", f"Searches cannot run: {error}", fix)
    return _ok("ripgrep", f"{' '.join(version.split()[:2])} at {program}")


async def _sandbox(
    config: Configuration, env: Mapping[str, str], sandbox: Sandbox, mode: SandboxMode
) -> Check:
    if mode == "external":
        detail = "external: commands count as confined, and agentls does not confine them."
        fix = "Keep this setting only inside a container that holds nothing you would not share."
        return _flaw("sandbox", detail, fix, "warning")
    if sandbox.problem:
        detail = f"None: {sandbox.problem}. Every command asks, and read_only runs none."
        return _flaw("sandbox", detail, sandbox.description, "warning")
    fix = "Use your system's bubblewrap, version 0.8 or later, and a HOME of your own."
    fix = fix if sandbox.remaps else "Run `agentls daemon stop`, so that commands ask."
    try:
        path = {"PATH": "/usr/bin:/bin:" + env.get("PATH", "")}
        results = await sandbox.trial(list(command_shell().argv), config.locations, path)
    except (SandboxError, OSError) as error:
        return _flaw("sandbox", f"A trial command failed: {error}", fix)
    if failed := [claim for claim, held in results.items() if not held]:
        return _flaw("sandbox", f"In a trial, it was not true that {'; '.join(failed)}.", fix)
    return _ok("sandbox", f"{sandbox.description}. Tried: {'; '.join(results)}.")


def _workspace(config: Configuration) -> Iterator[Check]:
    """Layouts in which the sandbox protects less than it does elsewhere."""
    workspace = config.workspace
    if config.locations.home.resolve().is_relative_to(workspace):
        detail = f"{workspace} holds your home folder, so agents there can change your dotfiles."
        yield _flaw("workspace", detail, "Open a project's folder instead.", "warning")
    for link in (workspace / name for name in MARKERS):
        if link.is_symlink():
            detail = f"{link} is a link. Its target is protected, but a command can replace it."
            yield _flaw("workspace", detail, "Put the folder itself there.", "warning")
