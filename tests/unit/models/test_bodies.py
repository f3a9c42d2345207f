"""A request's body is what the provider's own SDK declares. We send parts of it past the SDK."""

from collections.abc import Iterator

import pytest
from anthropic.types.beta.message_create_params import MessageCreateParamsStreaming
from google.genai import types as gemini
from openai.types.chat.completion_create_params import CompletionCreateParamsStreaming
from openai.types.responses.response_create_params import ResponseCreateParamsStreaming
from pydantic import ConfigDict, TypeAdapter

from tests.support.model_server import Answer
from tests.support.providers import ANTHROPIC, GEMINI, RESPONSES
from tests.unit.models.kit import PDF, PNG, as_stored, results_for, user_says

CHAT = "openai-chat:gpt-5"
DECLARED = {
    CHAT: CompletionCreateParamsStreaming,
    RESPONSES: ResponseCreateParamsStreaming,
    ANTHROPIC: MessageCreateParamsStreaming,
}


def whole(value):
    """pydantic checks an `Iterable` only as it is read."""
    if isinstance(value, dict):
        return {key: whole(item) for key, item in value.items()}
    return list(map(whole, value)) if isinstance(value, list | Iterator) else value


@pytest.mark.parametrize("name", [*DECLARED, GEMINI])
async def test_a_body_fits_the_sdks_types(ask, model, name):
    calls = [("view_file", {"path": "a"}), ("view_file", {"path": "b"})]
    model.play([Answer("Looking.", calls, "" if name == CHAT else "Hmm."), "ok"])
    first = await ask(name)
    results = [results_for(first, attachments=[PNG])[0], results_for(first, is_error=True)[1]]
    history = [user_says("See.", PNG, PDF), as_stored(first.message), *results, user_says("And?")]
    await ask(name, *history, effort="high", cache_key="agent", settings={"max_tokens": 9000})
    body = model.requests[1].json
    if name == GEMINI:  # These types refuse a field that they do not know.
        contents = TypeAdapter(list[gemini.Content]).validate_python(body.pop("contents"))
        assert len(contents) >= 3
        gemini.GenerationConfig.model_validate(body.pop("generationConfig"))
        gemini.GenerateContentConfig.model_validate(body)
    else:
        declared = TypeAdapter(
            list[DECLARED[name]], config=ConfigDict(arbitrary_types_allowed=True)
        )
        # Validation drops a field that is not declared.
        assert whole(declared.validate_python([body])) == [body]
