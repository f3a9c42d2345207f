"""Choosing a provider, a key and a model once, for every client."""

from typing import Literal

from pydantic import Field

from agentls_protocol.wire import Params, Wire, WorkspaceRef


class ProviderChoice(Wire):
    provider: str
    label: str
    needs_url: bool = False
    key: Literal["required", "optional", "none"]
    """It is `optional` also when this client has one already."""
    key_variable: str | None = None


class ProviderChoices(Wire):
    providers: list[ProviderChoice]
    """The best known first."""
    saved: list[str]
    """The variables under which keys are saved."""


class Login(WorkspaceRef):
    provider: str = Field(max_length=100)
    url: str | None = Field(default=None, max_length=2000)
    key: str | None = Field(default=None, max_length=16_000, repr=False)
    """By default the one that is in the environment, or saved."""


class OfferedModels(Wire):
    models: list[str]
    """As the provider names them. Empty if it has no list."""
    problem: str | None = None
    """Why the list could not be had, such as a refused key."""


class SaveSetupParams(Login):
    model: str = Field(min_length=1, max_length=1000)
    check: bool = True
    """First send the model one tiny request, which may be billed. If it fails, nothing is saved."""


class SavedSetup(Wire):
    model: str
    """The new default."""
    summary: str
    """What was saved and where, for the user."""
    warnings: list[str]
    """What still outranks it for this client."""


class ForgetKeyParams(Params):
    variable: str = Field(max_length=200)
