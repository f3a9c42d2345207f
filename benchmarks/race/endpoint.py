"""The tests' scripted model, made to bear with requests that are no step of a turn."""

from tests.support.model_server import HttpError, ModelServer, Request

# Gemini CLI asks, without streaming, whether it is in a loop, and asks again until it gets JSON.
_CANDIDATE = {"content": {"role": "model", "parts": [{"text": "{}"}]}, "finishReason": "STOP"}
_EMPTY_VERDICT = HttpError(200, body={"candidates": [_CANDIDATE]})


class Endpoint(ModelServer):
    def __init__(self) -> None:
        super().__init__()
        self.strict = False  # Checking the history would add to every figure.

    def take_step(self, request: Request) -> object:
        """A request without tools, such as for a title, gets a stock answer and is not recorded."""
        if request.json.get("tools"):
            return super().take_step(request)
        if request.path.endswith(":generateContent"):
            return _EMPTY_VERDICT
        return "Side answer"
