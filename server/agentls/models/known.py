"""The providers that can be named, under pydantic-ai's names and with its variables."""

from dataclasses import dataclass, replace
from typing import Literal

Dialect = Literal["chat", "responses", "anthropic", "google", "bedrock"]


@dataclass(frozen=True, slots=True)
class Provider:
    dialect: Dialect
    url: str
    """`{NAME}` stands for a variable. Empty if the user must give the address."""
    url_variable: str
    key_variables: tuple[str, ...]
    prices: str | None = None
    """Its id in the bundled price list."""
    path: str = ""
    """Added to an address that does not end in it."""
    keyless: bool = False
    generic: bool = False
    """Reached through its OpenAI-compatible API, in place of an SDK of its own."""
    extra: str | None = None
    """The extra of agentls that it needs."""
    lists: bool = True
    """Whether it tells which models can be named."""

    @property
    def sdk(self) -> str:
        return "openai" if self.dialect in ("chat", "responses") else self.dialect


def _chat(prefix: str, url: str, prices: str | None = None, *keys: str) -> Provider:
    return Provider("chat", url, f"{prefix}_BASE_URL", keys or (f"{prefix}_API_KEY",), prices)


def _generic(prefix: str, url: str, prices: str | None, *keys: str, path: str = "") -> Provider:
    return replace(_chat(prefix, url, prices, *keys), generic=True, path=path)


def _gateway(dialect: Dialect, route: str, prices: str) -> Provider:
    url = "https://gateway-{GATEWAY_REGION}.pydantic.dev/proxy"
    keys = ("PYDANTIC_AI_GATEWAY_API_KEY", "PAIG_API_KEY")
    return Provider(dialect, url, "PYDANTIC_AI_GATEWAY_BASE_URL", keys, prices, route, lists=False)


_OPENAI = replace(_chat("OPENAI", "https://api.openai.com/v1", "openai"), dialect="responses")
_GOOGLE = Provider(
    "google",
    "https://generativelanguage.googleapis.com",
    "GOOGLE_GEMINI_BASE_URL",
    ("GOOGLE_API_KEY", "GEMINI_API_KEY"),
    "google",
)
# Its list holds what could be deployed, while a request names a deployment.
_AZURE = Provider(
    "chat",
    "",
    "AZURE_OPENAI_ENDPOINT",
    ("AZURE_OPENAI_API_KEY",),
    "azure",
    "/openai/v1",
    lists=False,
)
_BEDROCK = Provider(
    "bedrock",
    "https://bedrock-runtime.{AWS_REGION}.amazonaws.com",
    "AWS_ENDPOINT_URL_BEDROCK_RUNTIME",
    ("AWS_BEARER_TOKEN_BEDROCK",),
    "aws",
    extra="bedrock",
    lists=False,
)
PROVIDERS = {
    "openai": _OPENAI,
    "openai-responses": _OPENAI,
    "openai-chat": replace(_OPENAI, dialect="chat"),
    "anthropic": Provider(
        "anthropic",
        "https://api.anthropic.com",
        "ANTHROPIC_BASE_URL",
        ("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"),
        "anthropic",
    ),
    "google": _GOOGLE,
    "google-cloud": replace(
        _GOOGLE,
        url="https://aiplatform.googleapis.com",
        url_variable="GOOGLE_VERTEX_BASE_URL",
        lists=False,
    ),
    "ollama": replace(_chat("OLLAMA", "http://localhost:11434/v1"), keyless=True),
    "openrouter": _chat("OPENROUTER", "https://openrouter.ai/api/v1", "openrouter"),
    "deepseek": _chat("DEEPSEEK", "https://api.deepseek.com", "deepseek"),
    "azure": _AZURE,
    "azure-responses": replace(_AZURE, dialect="responses"),
    "bedrock": _BEDROCK,
    "bedrock-mantle": replace(
        _BEDROCK,
        dialect="responses",
        url="https://bedrock-mantle.{AWS_REGION}.api.aws",
        url_variable="AWS_BEDROCK_BASE_URL",
    ),
    "alibaba": _chat(
        "ALIBABA",
        "https://dashscope-intl.aliyuncs.com/compatible-mode/v1",
        None,
        "ALIBABA_API_KEY",
        "DASHSCOPE_API_KEY",
    ),
    "cerebras": _chat("CEREBRAS", "https://api.cerebras.ai/v1", "cerebras"),
    "cloudflare": replace(
        _generic(
            "CLOUDFLARE",
            "https://api.cloudflare.com/client/v4/accounts/{CLOUDFLARE_ACCOUNT_ID}",
            "cloudflare",
            "CLOUDFLARE_API_TOKEN",
            path="/ai/v1",
        ),
        lists=False,
    ),
    "cohere": _generic("CO", "https://api.cohere.ai", "cohere", path="/compatibility/v1"),
    "crusoe": _chat("CRUSOE", "https://api.inference.crusoecloud.com/v1"),
    "fireworks": _chat("FIREWORKS", "https://api.fireworks.ai/inference/v1", "fireworks"),
    "github": replace(_generic("GITHUB", "https://models.github.ai/inference", None), lists=False),
    "github-copilot": _chat(
        "GITHUB_COPILOT",
        "https://api.githubcopilot.com",
        "github-copilot",
        "GITHUB_COPILOT_API_KEY",
        "GITHUB_COPILOT_API_TOKEN",
        "COPILOT_GITHUB_TOKEN",
    ),
    "groq": _generic("GROQ", "https://api.groq.com", "groq", path="/openai/v1"),
    "heroku": Provider(
        "chat",
        "https://us.inference.heroku.com",
        "HEROKU_INFERENCE_URL",
        ("HEROKU_INFERENCE_KEY",),
        path="/v1",
    ),
    "huggingface": _generic("HUGGINGFACE", "https://router.huggingface.co/v1", None, "HF_TOKEN"),
    "litellm": _chat("LITELLM", ""),
    "meta": replace(_chat("META", "https://api.meta.ai/v1", "meta"), dialect="responses"),
    "mistral": _generic("MISTRAL", "https://api.mistral.ai", "mistral", path="/v1"),
    "moonshotai": _chat("MOONSHOTAI", "https://api.moonshot.ai/v1", "moonshotai"),
    "nebius": _chat("NEBIUS", "https://api.studio.nebius.com/v1"),
    "openai-codex": Provider(
        "responses",
        "https://chatgpt.com/backend-api/codex",
        "OPENAI_CODEX_BASE_URL",
        (),
        lists=False,
    ),
    "otari": _chat("OTARI", "https://api.otari.ai/api/v1"),
    "ovhcloud": _chat("OVHCLOUD", "https://oai.endpoints.kepler.ai.cloud.ovh.net/v1", "ovhcloud"),
    "sambanova": _chat("SAMBANOVA", "https://api.sambanova.ai/v1"),
    "snowflake": replace(
        _chat(
            "SNOWFLAKE",
            "https://{SNOWFLAKE_ACCOUNT}.snowflakecomputing.com/api/v2/cortex/v1",
            None,
            "SNOWFLAKE_TOKEN",
        ),
        lists=False,
    ),
    "stav": _chat("STAV", "https://api.stav.ai/v1"),
    "together": _chat("TOGETHER", "https://api.together.xyz/v1", "together"),
    "vercel": _chat(
        "VERCEL_AI_GATEWAY",
        "https://ai-gateway.vercel.sh/v1",
        None,
        "VERCEL_AI_GATEWAY_API_KEY",
        "VERCEL_OIDC_TOKEN",
    ),
    "vllm": _chat("VLLM", ""),
    "xai": _generic("XAI", "https://api.x.ai/v1", "x-ai"),
    "zai": _chat("ZAI", "https://api.z.ai/api/paas/v4", "zai"),
    "gateway/openai": _gateway("responses", "/openai", "openai"),
    "gateway/openai-responses": _gateway("responses", "/openai", "openai"),
    "gateway/openai-chat": _gateway("chat", "/openai", "openai"),
    "gateway/anthropic": _gateway("anthropic", "/anthropic", "anthropic"),
    "gateway/google": _gateway("google", "/google-vertex", "google"),
    "gateway/google-cloud": _gateway("google", "/google-vertex", "google"),
    "gateway/groq": replace(_gateway("chat", "/groq/openai/v1", "groq"), generic=True),
    "gateway/bedrock": replace(_gateway("bedrock", "/bedrock", "aws"), extra="bedrock"),
    "local": Provider("chat", "", "", (), generic=True, lists=False),
}
OTHER_USES = {
    *("HF_TOKEN", "CLOUDFLARE_API_TOKEN", "SNOWFLAKE_TOKEN", "VERCEL_OIDC_TOKEN"),
    *("GITHUB_API_KEY", "COPILOT_GITHUB_TOKEN"),
}
"""Keys that people mostly set for other tools, with no wish to use the provider's models."""
