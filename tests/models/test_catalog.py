"""`agentls models` and `agentls doctor --live`."""

import json

from tests.support.model_server import HttpError, ToolCalls
from tests.support.providers import KEY, provider_env


async def test_the_models_of_each_configured_provider_are_listed(user, ws, model):
    def claude(path):
        if "after_id=claude-a" in path:
            return {"data": [{"id": "claude-b", "max_input_tokens": 200_000}], "has_more": False}
        return {"data": [{"id": "claude-a"}], "has_more": True, "last_id": "claude-a"}

    gemini = [
        {"name": "models/gemini-x", "supportedGenerationMethods": ["generateContent"]},
        {"name": "models/veo", "supportedGenerationMethods": ["predictLongRunning"]},
    ]
    model.pages = {
        "/v1/models": {"data": [{"id": "gpt-x"}, {"id": "text-embedding-3"}, {"id": "a\x1b[2J"}]},
        "/claude/v1/models": claude,
        "/v1beta/models": {"models": gemini},
        "/broken/models": HttpError(401),
    }
    env = provider_env(model.url) | {"ANTHROPIC_BASE_URL": f"{model.url}/claude"}
    env |= {"DEEPSEEK_BASE_URL": f"{model.url}/broken"}
    listed = await user.run("models", "--json", cwd=ws, env=env)
    found = json.loads(listed.stdout)
    assert [each["name"] for each in found["models"]] == [
        user.env["AGENTLS_MODEL"],
        "anthropic:claude-a",
        "anthropic:claude-b",
        "google:gemini-x",
        "ollama:gpt-x",
        "openai-chat:gpt-x",
        "openrouter:gpt-x",
    ]
    assert listed.returncode == 1 and "Check DEEPSEEK_API_KEY" in found["problems"][0]
    assert all(KEY in str(headers) for _, headers in model.looks)

    shown = (await user.run("models", "CLAUDE-B", cwd=ws, env=env)).stdout
    assert shown.split() == ["CONTEXT", "MODEL", "200,000", "anthropic:claude-b"]


async def test_only_a_live_check_asks_the_model_and_it_asks_once(editor, user, ws, model):
    async def request_check(**params):
        checks = (await editor.call("daemon/doctor", **params))["checks"]
        return next((check for check in checks if check["name"] == "request"), None)

    assert (await request_check(), model.requests) == (None, [])
    for step, words in [("Hello.", "did not call"), (HttpError(529, "Overloaded"), "Overloaded")]:
        model.play([step])
        check = await request_check(live=True)
        assert check["status"] == "problem" and words in str(check)
        assert len(model.requests) == 1

    model.play([ToolCalls.one("ping", word="hello")])
    assert "called a tool" in (await user.run("doctor", "--live", cwd=ws)).stdout
    assert model.requests[0].size < 1000
