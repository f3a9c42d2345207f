"""Access tokens for Vertex, from the credentials file that the client's environment names.

`google.auth.default` would read the daemon's environment and probe for a metadata server.
"""

import asyncio
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import httpx2
from google.auth import exceptions, impersonated_credentials
from google.auth.transport import Request, Response
from google.oauth2 import service_account
from google.oauth2.credentials import Credentials as UserCredentials

from agentls.models.endpoint import CloudAccount
from agentls.models.errors import ProviderError
from agentls.system.network import CONNECT_SECONDS, proxy_for, tls_context
from agentls_protocol.errors import AgentlsError

_SCOPES = ["https://www.googleapis.com/auth/cloud-platform"]
# Not `external_account`, which takes its token from a metadata server or the daemon's environment.
_LOADERS: dict[str, Any] = {
    "authorized_user": UserCredentials.from_authorized_user_info,
    "service_account": service_account.Credentials.from_service_account_info,
    "impersonated_service_account": (
        impersonated_credentials.Credentials.from_impersonated_service_account_info
    ),
}
_ADVICE = "Run `gcloud auth application-default login`, or set GOOGLE_APPLICATION_CREDENTIALS."


class CloudLogin:
    def __init__(self, account: CloudAccount, network: Mapping[str, str]) -> None:
        self._file = Path(account.credentials_file)
        self._request = _TokenRequest(network)
        self._refreshing = asyncio.Lock()
        self._credentials, project = self._load()
        self.project = account.project or project or self._credentials.quota_project_id
        if not self.project:
            raise AgentlsError("bad_config", "Vertex needs a project: set GOOGLE_CLOUD_PROJECT.")

    async def headers(self) -> dict[str, str]:
        async with self._refreshing:
            if not self._credentials.valid:
                await asyncio.to_thread(self._refresh)
        headers: dict[str, str] = {}
        self._credentials.apply(headers)
        return headers

    def _load(self) -> tuple[Any, str | None]:
        try:
            info = json.loads(self._file.read_bytes())
            if load := _LOADERS.get(info["type"]):
                return load(info, scopes=_SCOPES), info.get("project_id")
            why = f"its type must be one of {', '.join(_LOADERS)}"
        except OSError as error:
            why = error.strerror or "it cannot be opened"
        except (ValueError, KeyError, TypeError, exceptions.GoogleAuthError):
            why = "it is not a credentials file"
        message = f"Cannot read Google Cloud credentials from {self._file}: {why}. {_ADVICE}"
        raise ProviderError("provider_auth", message)

    def _refresh(self) -> None:
        credentials, _ = self._load()  # The user may have logged in again.
        try:
            credentials.refresh(self._request)
        except exceptions.TransportError as error:
            message = f"Cannot reach Google's token service: {error}."
            raise ProviderError("provider_unreachable", message, transient=True) from None
        except exceptions.GoogleAuthError as error:
            message = f"Google refused the credentials in {self._file}: {error.args[0]}. {_ADVICE}"
            raise ProviderError("provider_auth", message) from None
        self._credentials = credentials


class _TokenResponse(Response):
    def __init__(self, response: httpx2.Response) -> None:
        self._response = response

    @property
    def status(self) -> int:
        return self._response.status_code

    @property
    def headers(self) -> Mapping[str, str]:
        return self._response.headers

    @property
    def data(self) -> bytes:
        return self._response.content


class _TokenRequest(Request):
    """google-auth's HTTP, with the client's proxy and certificates."""

    def __init__(self, network: Mapping[str, str]) -> None:
        self._network = network

    def __call__(
        self,
        url: str,
        method: str = "GET",
        body: bytes | None = None,
        headers: Mapping[str, str] | None = None,
        timeout: float | None = None,
        **ignored: Any,
    ) -> Response:
        verify, proxy = tls_context(url, self._network), proxy_for(url, self._network)
        try:
            with httpx2.Client(
                verify=verify, proxy=proxy, trust_env=False, timeout=timeout or CONNECT_SECONDS
            ) as client:
                return _TokenResponse(client.request(method, url, content=body, headers=headers))
        except httpx2.TransportError as error:
            failure: Any = exceptions.TransportError
            raise failure(error) from error
