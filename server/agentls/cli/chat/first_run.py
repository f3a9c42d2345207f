"""Asks for a provider, a key and a model. The daemon tries and saves them."""

from agentls.cli.chat.screen import Questions
from agentls.cli.session import Session
from agentls_protocol import methods
from agentls_protocol.errors import AgentlsError
from agentls_protocol.setup import ProviderChoice, SavedSetup

AGAIN, GO_ON, UNTRIED = "Start again", "Go on, and type the model's name", "Save it all the same"


async def set_up(session: Session, questions: Questions) -> SavedSetup:
    """Raises `EOFError` if the user backs out."""
    screen = session.err
    providers = {p.label: p for p in (await session.call(methods.SETUP_PROVIDERS)).providers}
    while True:
        provider = providers[await questions.pick("Provider: ", list(providers))]
        login = await _login(provider, questions)
        try:
            offered = await session.call(methods.SETUP_MODELS, **login)
            if offered.problem:
                screen.warn(offered.problem)
                if await questions.pick("What now? ", [AGAIN, GO_ON]) == AGAIN:
                    continue
            while not (model := await questions.pick("Model: ", offered.models, free=True)):
                pass
            if saved := await _save(session, questions, login | {"model": model}):
                report(session, saved)
                return saved
        except AgentlsError as error:
            if error.kind != "invalid_params":
                raise
            screen.warn(error.message)


def report(session: Session, saved: SavedSetup) -> None:
    session.err.show([[("✓ ", "green"), saved.summary]], fit="words")
    for warning in saved.warnings:
        session.err.warn(warning)


async def _login(provider: ProviderChoice, questions: Questions) -> dict[str, str]:
    login = {"provider": provider.provider, "url": "", "key": ""}
    while provider.needs_url and not login["url"]:
        login["url"] = await questions.line("Base URL: ")
    if provider.key == "optional":
        login["key"] = await questions.line("Key (empty for none, or yours as set): ", secret=True)
    while provider.key == "required" and not login["key"]:
        login["key"] = await questions.line(f"Key for {provider.label}: ", secret=True)
    return login


async def _save(
    session: Session, questions: Questions, fields: dict[str, str]
) -> SavedSetup | None:
    session.err.say(("Trying it with one small request…", "dim"))
    try:
        return await session.call(methods.SETUP_SAVE, **fields)
    except AgentlsError as error:
        if error.kind != "provider_error":
            raise
        session.err.warn(error.message)
    if await questions.pick("What now? ", [AGAIN, UNTRIED]) == AGAIN:
        return None
    return await session.call(methods.SETUP_SAVE, **fields, check=False)
