"""Credentials that are more than a key, from the client's variables and the files they name."""

import configparser
import json
import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from agentls.models.errors import ProviderError


@dataclass(frozen=True, slots=True)
class AwsAccount:
    region: str
    key_id: str = field(default="", repr=False)
    secret: str = field(default="", repr=False)
    token: str = field(default="", repr=False)


def aws_region(env: Mapping[str, str]) -> str:
    named = env.get("AWS_REGION", "").strip() or env.get("AWS_DEFAULT_REGION", "").strip()
    return named or _aws_profile(env, "AWS_CONFIG_FILE", "config").get("region", "")


def aws_account(env: Mapping[str, str], region: str) -> AwsAccount:
    names = ("aws_access_key_id", "aws_secret_access_key", "aws_session_token")
    keys = [env.get(name.upper(), "").strip() for name in names]
    if not keys[0]:
        profile = _aws_profile(env, "AWS_SHARED_CREDENTIALS_FILE", "credentials")
        keys = [profile.get(name, "") for name in names]
    if not (keys[0] and keys[1]):
        raise ProviderError(
            "provider_auth",
            "Bedrock needs credentials: set AWS_BEARER_TOKEN_BEDROCK, or AWS_ACCESS_KEY_ID and "
            "AWS_SECRET_ACCESS_KEY. For single sign-on or a role, run "
            '`eval "$(aws configure export-credentials --format env)"`.',
        )
    return AwsAccount(region, *keys)


def _aws_profile(env: Mapping[str, str], variable: str, file: str) -> Mapping[str, str]:
    profiles = configparser.RawConfigParser(strict=False)
    try:
        profiles.read(_path(env, env.get(variable), f".aws/{file}"), "utf-8-sig")
    except (configparser.Error, ValueError):
        return {}
    name = env.get("AWS_PROFILE", "").strip() or "default"
    return next((profiles[each] for each in (f"profile {name}", name) if each in profiles), {})


def codex_headers(env: Mapping[str, str]) -> dict[str, str]:
    """Codex renews its own login: a second holder of the refresh token would sign it out."""
    file = _path(env, env.get("CODEX_HOME"), ".codex") / "auth.json"
    try:
        tokens = json.loads(file.read_bytes())["tokens"]
        token, account = tokens["access_token"], str(tokens["account_id"])
    except (OSError, ValueError, LookupError, TypeError):
        message = f"{file} holds no ChatGPT login. Run `codex login`."
        raise ProviderError("provider_auth", message) from None
    return {"authorization": f"Bearer {token}", "chatgpt-account-id": account}


def _path(env: Mapping[str, str], named: str | None, at_home: str) -> Path:
    home = env.get("HOME") or env.get("USERPROFILE") or os.devnull
    return Path(env.get("PWD", "/"), named) if named else Path(home, at_home)
