"""The request that opens a connection on the local socket."""

from pathlib import Path
from typing import Literal, TypeVar

from pydantic import BaseModel, ValidationError

from agentls.config.settings import SandboxMode
from agentls.daemon.link import Hello
from agentls_protocol.errors import AgentlsError
from agentls_protocol.wire import Json, Wire, explain

W = TypeVar("W", bound=BaseModel)


class Opening(Wire):
    method: str
    params: Json


class HelloParams(Wire):
    protocol: Literal["lsp", "acp"]
    cwd: str
    env: dict[str, str]
    model: str | None = None
    sandbox: SandboxMode | None = None
    config_dir: str | None = None


def checked(shape: type[W], value: object) -> W:
    try:
        return shape.model_validate(value)
    except ValidationError as error:
        raise AgentlsError("invalid_params", explain(error)) from None


def read_hello(params: Json) -> Hello:
    hello = checked(HelloParams, params)
    config_dir = Path(hello.config_dir) if hello.config_dir else None
    return Hello(Path(hello.cwd), hello.env, hello.model, hello.sandbox, config_dir)
