"""Turns what the SDKs and pydantic-ai raise into errors that name the cause."""

import errno
import logging
import re
import ssl
from collections.abc import Iterator

import httpx2
from pydantic_ai import exceptions as ai

from agentls.models.endpoint import Endpoint
from agentls.models.errors import ProviderError
from agentls_protocol.errors import AgentlsError

MAX_DETAIL_LENGTH = 500
_MIN_SECRET_LENGTH = 6

# Wordings that pydantic-ai does not know: llama.cpp, LM Studio, Ollama, xAI and gateways.
_OVERFLOW = re.compile(
    r"context (size|length|window|limit)|prompt (is )?too long|maximum prompt length", re.I
)
logger = logging.getLogger(__name__)


def classify(error: Exception, model: str, endpoint: Endpoint) -> AgentlsError:
    causes = list(_causes(error))
    if ours := next((cause for cause in causes if isinstance(cause, AgentlsError)), None):
        return ours
    status = error.status_code if isinstance(error, ai.ModelHTTPError) else None
    detail = _clean(_detail(error, causes), endpoint)

    def failure(
        kind: str, what: str, *, transient: bool = False, advice: str = ""
    ) -> ProviderError:
        code = f" (HTTP {status})" if status else ""
        message = f"{model}: {what}{code}{f': {detail}' if detail else ''}. {advice}".strip()
        wait = error.retry_after if isinstance(error, ai.ModelAPIError) else None
        return ProviderError(kind, message, transient=transient, retry_after=wait)

    if isinstance(error, ai.ModelAuthenticationError):
        advice = f"Check {endpoint.key_source}."
        return failure("provider_auth", "the provider refused the API key", advice=advice)
    if isinstance(error, ai.ModelQuotaExceededError):
        return failure("provider_rate_limit", "the account's quota or credit is used up")
    if isinstance(error, ai.ModelRateLimitError):
        return failure("provider_rate_limit", "the rate limit is reached", transient=True)
    if (
        isinstance(error, ai.ModelContextWindowExceededError)
        or status == 413
        or (isinstance(error, ai.ModelAPIError) and _OVERFLOW.search(detail))
    ):
        return failure("context_overflow", "the request does not fit the context window")
    if isinstance(error, ai.ModelNotFoundError):
        return failure("provider_error", f"{endpoint.url} has no such model or path")
    if isinstance(error, ai.ModelRequestRejectedError | ai.UserError) or (
        status and status < 500 and status not in (408, 409)
    ):
        return failure("provider_error", "the request was refused")
    if status:
        return failure("provider_error", "the provider failed", transient=True)
    if any(isinstance(cause, httpx2.ReadTimeout) for cause in causes):
        what = f"{endpoint.url} sent nothing within retries.stall_timeout"
        return failure("provider_unreachable", what, transient=True)
    if any(isinstance(cause, httpx2.TransportError) for cause in causes):
        lasting = any(isinstance(cause, ssl.SSLCertVerificationError) for cause in causes)
        broke = any(isinstance(c, httpx2.ReadError | httpx2.RemoteProtocolError) for c in causes)
        what = "lost the connection to" if broke else "cannot reach"
        return failure("provider_unreachable", f"{what} {endpoint.url}", transient=not lasting)
    if isinstance(error, ai.ModelAPIError | ai.UnexpectedModelBehavior):
        return failure("provider_error", f"{endpoint.url} sent no complete reply", transient=True)
    logger.warning("%s: unexpected %s: %s", model, type(error).__name__, detail)
    return failure("provider_error", f"the exchange with {endpoint.url} failed")


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    while error is not None:
        yield error
        error = error.__cause__ or error.__context__


def _detail(error: Exception, causes: list[BaseException]) -> str:
    """The provider's own words, else those of the deepest cause."""
    body = error.body if isinstance(error, ai.ModelAPIError) else None
    while isinstance(body, dict) and (inner := body.get("error") or body.get("message")):
        body = inner
    if body or isinstance(error, ai.ModelHTTPError):
        return str(body or "")
    if any(isinstance(cause, httpx2.TimeoutException) for cause in causes):
        return "timed out"
    system = [cause for cause in causes if isinstance(cause, OSError | httpx2.TransportError)]
    # For a name with several addresses, asyncio joins the errors into one text.
    if system and f"[Errno {errno.ECONNREFUSED}]" in str(system[-1]):
        return "connection refused"
    return next(filter(None, map(str, reversed(system))), str(error))


def _clean(detail: str, endpoint: Endpoint) -> str:
    """One printable line without the credentials, which some servers echo."""
    for _, value in endpoint.headers:
        secret = value.rpartition(" ")[2]
        if len(secret) >= _MIN_SECRET_LENGTH:
            detail = detail.replace(secret, "[redacted]")
    line = " ".join(detail[:MAX_DETAIL_LENGTH].split()).rstrip(".")
    return "".join(filter(str.isprintable, line))
