"""Turns what the SDKs and pydantic-ai raise into errors that name the cause."""

import errno
import html
import json
import logging
import re
import ssl
from collections.abc import Iterator
from contextlib import suppress

import httpx2
from pydantic_ai import exceptions as ai

from agentls.models.endpoint import Endpoint
from agentls.models.errors import ProviderError
from agentls_protocol.errors import AgentlsError

MAX_DETAIL_LENGTH = 500
MAX_SEARCHED_PAGE = 2**14
_MIN_SECRET_LENGTH = 6

# Wordings that pydantic-ai does not know.
_OVERFLOW = re.compile(
    "|".join(
        [
            r"context[ _](size|length|window|limit)",  # llama.cpp, LM Studio, Ollama
            r"(prompt|input|conversation) (is )?too (long|large)",  # Bedrock
            r"max(imum)?[ _](prompt|model|input|sequence)[ _](len|tokens)",  # xAI, vLLM
            r"max_tokens must be at least 1, got -",  # vLLM
            r"exceed\w* (the )?(model('s)? )?token limit",  # Kimi
            r"range of input length",  # Qwen
            r"(prompt|input)( tokens?)?( count| length)?( of)?[ (\d,)]* exceed",  # Z.ai, Copilot
            r"reduce the length of the (messages|prompt)",  # Groq
            r"too many (input |total text )?(tokens|bytes)(?!, please wait| per)",  # Cohere
            r"`inputs` tokens \+ `max_new_tokens`",  # Text Generation Inference
        ]
    ),
    re.I,
)
_BUSY_STATUSES = (429, 502, 503, 504, 529)
_WAIT = re.compile(r"(?:try again|retry) (?:in|after) ((?:[\d.]+ ?[a-z]+ ?)+)", re.I)
_SPAN = re.compile(r"(\d+(?:\.\d+)?) ?(ms|milli|s|m|h)", re.I)
_SECONDS = {"ms": 0.001, "milli": 0.001, "s": 1, "m": 60, "h": 3600}
_PAGE = re.compile(r"\s*<(!|\?xml|html|head|body|h1|title|center)", re.I)
_HEADING = re.compile(r"<(?:title|h1|message)\b[^<>]*>([^<]+)", re.I)
logger = logging.getLogger(__name__)


def classify(error: Exception, model: str, endpoint: Endpoint) -> AgentlsError:
    causes = list(_causes(error))
    if ours := next((cause for cause in causes if isinstance(cause, AgentlsError)), None):
        return ours
    status = error.status_code if isinstance(error, ai.ModelHTTPError) else None
    detail = provider_words(error, endpoint)

    def failure(
        kind: str, what: str, *, transient: bool = False, advice: str = ""
    ) -> ProviderError:
        code = f" (HTTP {status})" if status else ""
        message = f"{model}: {what}{code}{f': {detail}' if detail else ''}. {advice}".strip()
        wait = error.retry_after if isinstance(error, ai.ModelAPIError) else None
        busy = status in _BUSY_STATUSES or kind == "provider_rate_limit" or "verload" in detail
        wait = _wait_named_in(detail) if wait is None else wait
        return ProviderError(kind, message, transient=transient, busy=busy, retry_after=wait)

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
    if "`OpenAIResponsesModel`" in detail:  # pydantic-ai's advice is for programmers.
        prefix = "azure-responses" if model.startswith("azure:") else "openai"
        otherwise = ", or set `effort: none`" if "`thinking=False`" in detail else ""
        return AgentlsError(
            "bad_config",
            f"{model} takes no tools over Chat Completions while it reasons. "
            f"Use the model {prefix}:{getattr(error, 'model_name', 'NAME')}{otherwise}.",
        )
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
    if _wait_named_in(detail):
        return failure("provider_rate_limit", "the rate limit is reached", transient=True)
    if isinstance(error, ai.ModelAPIError | ai.UnexpectedModelBehavior):
        return failure("provider_error", f"{endpoint.url} sent no complete reply", transient=True)
    logger.warning("%s: unexpected %s: %s", model, type(error).__name__, detail)
    return failure("provider_error", f"the exchange with {endpoint.url} failed")


def provider_words(error: Exception, endpoint: Endpoint) -> str:
    return _clean(_detail(error, list(_causes(error))), endpoint)


def _wait_named_in(words: str) -> float | None:
    """An error inside a stream has no headers, and says "try again in 1m11.054s"."""
    named = _WAIT.search(words)
    spans = _SPAN.findall(named[1]) if named else []
    return sum(float(amount) * _SECONDS[unit.lower()] for amount, unit in spans) or None


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    while error is not None:
        yield error
        error = error.__cause__ or error.__context__


def _detail(error: Exception, causes: list[BaseException]) -> str:
    """The provider's own words, else those of the deepest cause."""
    body = error.body if isinstance(error, ai.ModelAPIError) else None
    if body or isinstance(error, ai.ModelHTTPError):
        # pydantic-ai keeps only the message of an error that OpenRouter sends inside a stream.
        whole = [getattr(cause, "body", None) for cause in causes]
        return _words(next((b for b in whole if isinstance(b, dict) and "metadata" in b), body))
    if any(isinstance(cause, httpx2.TimeoutException) for cause in causes):
        return "timed out"
    system = [cause for cause in causes if isinstance(cause, OSError | httpx2.TransportError)]
    # For a name with several addresses, asyncio joins the errors into one text.
    if system and f"[Errno {errno.ECONNREFUSED}]" in str(system[-1]):
        return "connection refused"
    return next(filter(None, map(str, reversed(system))), str(error))


def _words(body: object) -> str:
    if isinstance(body, list) and body:
        return _words(body[0])
    if isinstance(body, str) and _PAGE.match(body):
        # A gateway's web page says all that it knows in its heading.
        heading = _HEADING.search(body[:MAX_SEARCHED_PAGE])
        return html.unescape(heading[1]) if heading else "it sent a web page"
    if not isinstance(body, dict):
        return str(body or "")
    inner = body.get("error") or body.get("message") or body.get("Error") or body.get("Message")
    words = _words(inner) if inner else str(body or "")
    # OpenRouter says "Provider returned error", with that provider's own answer beside it.
    if isinstance(beside := body.get("metadata"), dict) and (raw := beside.get("raw")):
        with suppress(ValueError, TypeError, RecursionError):
            raw = json.loads(raw)
        return f"{words}: {_words(raw)}"
    return words


def _clean(detail: str, endpoint: Endpoint) -> str:
    """One printable line without the credentials, which some servers echo."""
    aws = [endpoint.aws.secret, endpoint.aws.token] if endpoint.aws else []
    for value in (*dict(endpoint.headers).values(), *aws):
        secret = value.rpartition(" ")[2]
        if len(secret) >= _MIN_SECRET_LENGTH:
            detail = detail.replace(secret, "[redacted]")
    line = " ".join(detail[:MAX_DETAIL_LENGTH].split()).rstrip(".")
    return "".join(filter(str.isprintable, line))
