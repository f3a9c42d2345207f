"""One model name for each wire format, and the variables that point them at the scripted one."""

CHAT = "openai-chat:gpt-6.1-sol"
COMPATIBLE = "openai-chat:scripted"
RESPONSES = "openai:gpt-6.1-sol"
ANTHROPIC = "anthropic:claude-sonnet-5-5"
GEMINI = "google:gemini-3.8-flash"
VERTEX = "google-cloud:gemini-3.8-flash"
OLLAMA = "ollama:qwen3"
DIALECTS = [COMPATIBLE, RESPONSES, ANTHROPIC, GEMINI]
PROVIDERS = [*DIALECTS, VERTEX, OLLAMA, "openrouter:qwen/qwen3", "deepseek:deepseek-chat"]

KEY = "client-key-123"


def provider_env(url, key=KEY):
    """Every provider's variables, pointed at `url`."""
    env = {f"{name}_BASE_URL": f"{url}/v1" for name in ("OPENAI", "OPENROUTER", "DEEPSEEK")}
    for name in ("ANTHROPIC", "GOOGLE_GEMINI", "GOOGLE_VERTEX", "OLLAMA"):
        env[f"{name}_BASE_URL"] = url
    for name in ("OPENAI", "OPENROUTER", "DEEPSEEK", "ANTHROPIC", "GEMINI", "OLLAMA"):
        env[f"{name}_API_KEY"] = key
    return env


def chat_chunk(delta, finish_reason=None):
    choice = {"index": 0, "delta": delta, "finish_reason": finish_reason}
    head = {"id": "1", "object": "chat.completion.chunk", "created": 1, "model": "scripted"}
    return head | {"choices": [choice]}


def call_chunk(arguments, name="view_file", **place):
    function = {"arguments": arguments} | ({"name": name} if name else {})
    return chat_chunk({"tool_calls": [{"type": "function", "function": function, **place}]})
