"""The variables that a command gets from its client."""

import re
from collections.abc import Collection, Mapping, Sequence

from agentls.config.profile import Profile
from agentls.config.settings import Settings
from agentls.models.known import OTHER_USES, PROVIDERS

_PROVIDER_KEYS = {name for each in PROVIDERS.values() for name in each.key_variables} - OTHER_USES
_SECRET_NAME = re.compile(
    r"SECRET|PASSW|PASSPHRASE|CREDENTIAL|COOKIE|WEBHOOK|PRIVATE_KEY|CONNECTION_STRING|_HEADERS$"
    r"|(KEYS?|TOKENS?)(_|$)|(^|_)(AUTH|AUTHORIZATION|PASS|PAT|JWT|DSN)(_|$)|_PWD$|_SESSION(_|$)"
    r"|^GIT_CONFIG_(COUNT|VALUE_\d+|PARAMETERS)$",
    re.IGNORECASE,
)
_SECRET_VALUE = re.compile(
    r"://[^/\s]*:[^/\s]*@|PRIVATE KEY-----|^(sk-|gh[pousr]_|xox[abp]-)\S{16}"
)
# With these, bash would run code, or go to a folder, that the command line does not show.
_CHANGES_BASH = re.compile(r"BASH_ENV|ENV|BASH_FUNC_.*|SHELLOPTS|BASHOPTS|CDPATH|PS4|OLDPWD|PWD")
_UNATTENDED = {
    "TERM": "dumb",
    "NO_COLOR": "1",
    "PAGER": "cat",
    "GIT_PAGER": "cat",
    "EDITOR": "false",
    "VISUAL": "false",
    "GIT_EDITOR": "true",
    "GIT_SEQUENCE_EDITOR": "false",
    "GIT_TERMINAL_PROMPT": "0",
    "GIT_OPTIONAL_LOCKS": "0",
    "PYTHONUNBUFFERED": "1",
    # A check for a new version would ask the user about a host, in each command anew.
    "npm_config_update_notifier": "false",
    "PIP_DISABLE_PIP_VERSION_CHECK": "1",
}


def is_provider_key(name: str, settings: Settings) -> bool:
    return name in _PROVIDER_KEYS or any(name == m.api_key_env for m in settings.models.values())


def is_withheld(name: str, value: str, settings: Settings) -> bool:
    """Whether a sandboxed command lacks the variable, unless it is granted."""
    secret = _SECRET_NAME.search(name) or _SECRET_VALUE.search(value)
    return bool(secret) or is_provider_key(name, settings)


def command_environment(
    env: Mapping[str, str],
    confined: Sequence[Profile],
    settings: Settings,
    unsandboxed: bool,
    allowed: Collection[str],
) -> dict[str, str]:
    """`confined` are the chain's profiles that are not allow_all; a person `allowed` names."""

    def passes(name: str, value: str) -> bool:
        if not name or "=" in name or "\0" in name + value or _CHANGES_BASH.fullmatch(name):
            return False
        granted = all(name in profile.sandbox.env for profile in confined)
        if is_provider_key(name, settings):
            return granted
        return granted or unsandboxed or name in allowed or not is_withheld(name, value, settings)

    return {name: value for name, value in env.items() if passes(name, value)} | _UNATTENDED
