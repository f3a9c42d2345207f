"""Where a model's requests go and with which credentials.

All of it comes from the user's settings and the client's environment. The daemon's own
environment belongs to whichever client happened to start it, and is never consulted.
"""

import base64
import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from urllib.parse import unquote, urlsplit

from agentls.models.errors import ProviderError
from agentls.models.logins import AwsAccount, aws_account, aws_region, codex_headers
from agentls.models.names import ModelName
from agentls_protocol.errors import AgentlsError

_NETWORK_VARIABLES = [
    *("SSL_CERT_FILE", "SSL_CERT_DIR", "HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "NO_PROXY"),
    *("http_proxy", "https_proxy", "all_proxy", "no_proxy"),
]
_HEADER_VARIABLES = {
    "OPENAI": {"openai-organization": "OPENAI_ORG_ID", "openai-project": "OPENAI_PROJECT_ID"},
    "GITHUB_COPILOT": {"copilot-integration-id": "GITHUB_COPILOT_INTEGRATION_ID"},
}
_GCLOUD_LOGIN = "application_default_credentials.json"
Pairs = tuple[tuple[str, str], ...]


@dataclass(frozen=True, slots=True)
class CloudAccount:
    credentials_file: str
    project: str | None
    location: str


@dataclass(frozen=True, slots=True)
class Endpoint:
    url: str
    """Without credentials, so fit for messages."""
    headers: Pairs = field(default=(), repr=False)
    key_source: str = ""
    """Where the user sets the key."""
    network: Pairs = field(default=(), repr=False)
    """The variables for proxies and certificates."""
    account: CloudAccount | None = None
    aws: AwsAccount | None = None


def find_endpoint(name: ModelName, env: Mapping[str, str]) -> Endpoint:
    def read(variable: str) -> str:
        return env.get(variable, "").strip()

    provider, entry = name.api, name.entry
    # A provider's key is not for an address that an entry puts in the provider's place.
    own = not entry.base_url
    variables = [entry.api_key_env] if entry.api_key_env else provider.key_variables if own else []
    source = next(filter(read, variables), variables[0] if variables else "")
    key = read(source)
    chosen_url = (entry.base_url or read(provider.url_variable)).strip()
    url, headers = _split_login(chosen_url or _usual_url(name, env, source, key), name)
    network = tuple((variable, env[variable]) for variable in _NETWORK_VARIABLES if variable in env)

    if name.provider == "google-cloud" and own and not entry.api_key_env:
        account = _cloud_account(env, has_key=bool(key))
        if account:
            url = url if chosen_url else _regional_url(account.location)
            return Endpoint(url, (), account.credentials_file, network, account)
    aws = None
    if provider.dialect == "bedrock":
        aws = AwsAccount(aws_region(env) or "us-east-1")
    if key:
        headers |= _key_header(name, source, key)
    elif aws and own and name.provider == "bedrock" and not entry.api_key_env:
        aws, source = aws_account(env, aws.region), "AWS_ACCESS_KEY_ID or AWS_PROFILE"
    elif own and name.provider == "openai-codex" and not entry.api_key_env:
        headers, source = codex_headers(env), "your login, with `codex login`"
    elif entry.api_key_env or not (chosen_url or provider.keyless):
        raise _no_key(name, source)
    if own:
        headers |= _own_headers(name, env)
    for header, value in headers.items():
        if not ((header + value).isascii() and (header + value).isprintable()):
            message = f"{source} or another header for {name.given} is not printable ASCII."
            raise ProviderError("provider_auth", message)
    source = source or "api_key_env in config.yaml"
    return Endpoint(url, tuple(headers.items()), source, network, aws=aws)


def _no_key(name: ModelName, source: str) -> ProviderError:
    return ProviderError("provider_auth", f"{name.given} needs a key: set {source}.")


def _usual_url(name: ModelName, env: Mapping[str, str], source: str, key: str) -> str:
    """The provider's address, with the user's region or account filled in."""

    def fill(slot: re.Match[str]) -> str:
        variable, value = slot[1], env.get(slot[1], "").strip()
        if variable == "AWS_REGION":
            value = aws_region(env)
        elif variable == "GATEWAY_REGION":  # A key reads pylf_v1_REGION_SECRET.
            if not key:
                raise _no_key(name, source)
            variable, value = name.api.url_variable, "".join(key.split("_")[2:-1][:1])
        if not re.fullmatch(r"[\w.-]+", value, re.ASCII):
            raise AgentlsError("bad_config", f"{name.given} needs its address: set {variable}.")
        return value

    if not name.api.url:
        message = f"{name.given} needs its address: set {name.api.url_variable}."
        raise AgentlsError("bad_config", message)
    return re.sub(r"\{(\w+)\}", fill, name.api.url)


def _key_header(name: ModelName, source: str, key: str) -> dict[str, str]:
    if name.provider.startswith("google"):
        return {"x-goog-api-key": key}
    if name.provider.startswith("azure"):
        return {"api-key": key}
    if name.provider == "anthropic" and source != "ANTHROPIC_AUTH_TOKEN":
        return {"x-api-key": key}
    return {"authorization": f"Bearer {key}"}


def _own_headers(name: ModelName, env: Mapping[str, str]) -> dict[str, str]:
    """The further headers that the provider's SDK would take from variables."""
    company = name.api.url_variable.removesuffix("_BASE_URL")
    named = _HEADER_VARIABLES.get(company, {})
    headers = {header: env.get(variable, "").strip() for header, variable in named.items()}
    if company in ("OPENAI", "ANTHROPIC"):
        lines = env.get(f"{company}_CUSTOM_HEADERS", "").splitlines()
        pairs = (line.split(":", 1) for line in lines if ":" in line)
        headers |= {header.strip().lower(): value.strip() for header, value in pairs}
    return {header: value for header, value in headers.items() if value}


def _split_login(url: str, name: ModelName) -> tuple[str, dict[str, str]]:
    """The URL without `user:password@`, and the header that stands for those."""
    try:
        parts = urlsplit(url)
        usable = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        usable = False
    if not usable:
        where = "base_url" if name.entry.base_url else name.api.url_variable
        message = f"{where} for {name.given} must be a URL that starts with http:// or https://."
        raise AgentlsError("bad_config", message)
    login, _, address = parts.netloc.rpartition("@")
    path = parts.path.rstrip("/") or ("/v1" if name.provider == "ollama" else "")
    if not path.endswith((name.api.path, "/v1")):
        path += name.api.path
    basic = base64.b64encode(unquote(login).encode(errors="replace")).decode()
    headers = {"authorization": f"Basic {basic}"} if login else {}
    return parts._replace(netloc=address, path=path).geturl(), headers


def _cloud_account(env: Mapping[str, str], *, has_key: bool) -> CloudAccount | None:
    """None for Vertex's express mode, which takes an API key and no project."""
    file = env.get("GOOGLE_APPLICATION_CREDENTIALS", "").strip()
    project = env.get("GOOGLE_CLOUD_PROJECT", "").strip()
    if has_key and not (file or project):
        return None
    gcloud = env.get("CLOUDSDK_CONFIG") or (
        f"{env['APPDATA']}/gcloud" if "APPDATA" in env else f"{env.get('HOME', '')}/.config/gcloud"
    )
    location = env.get("GOOGLE_CLOUD_LOCATION", "").strip().lower() or "global"
    if not location.replace("-", "").isalnum():
        raise AgentlsError("bad_config", f"GOOGLE_CLOUD_LOCATION is not a region: {location!r}.")
    file = os.path.join(env.get("PWD", "/"), file or f"{gcloud}/{_GCLOUD_LOGIN}")
    return CloudAccount(file, project or None, location)


def _regional_url(location: str) -> str:
    if location in ("us", "eu"):
        return f"https://aiplatform.{location}.rep.googleapis.com"
    return f"https://{'' if location == 'global' else f'{location}-'}aiplatform.googleapis.com"
