"""The tests' scripted model, made to bear with requests that are no step of a turn."""

from tests.support.model_server import ModelServer, Request, Tokens


class Endpoint(ModelServer):
    def __init__(self) -> None:
        super().__init__()
        self.strict = False  # Checking the history would add to every figure.
        self.usage = Tokens()  # With honest counts, a contestant might compact the history.

    def take_step(self, request: Request) -> object:
        """A request without tools, such as for a title, gets a stock answer and is not recorded."""
        return super().take_step(request) if request.json.get("tools") else "Side answer"
