"""Setting up a model, for every client at once."""

import asyncio
from dataclasses import dataclass
from pathlib import Path

from agentls.daemon.handlers.table import handles
from agentls.daemon.session import Session
from agentls.daemon.workspaces import Workspaces
from agentls.models.known import PROVIDERS
from agentls.models.names import LOCAL_SIZES, parse_name
from agentls.models.pool import Models
from agentls.models.setup.choice import Choice, choose, provider_choices
from agentls.models.setup.keys import SavedKeys
from agentls_protocol import methods, setup
from agentls_protocol.errors import AgentlsError
from agentls_protocol.wire import Empty


@dataclass
class SetupHandlers:
    _workspaces: Workspaces
    _models: Models
    _keys: SavedKeys
    _config_folder: Path

    @handles(methods.SETUP_PROVIDERS)
    async def providers(self, session: Session, params: Empty) -> setup.ProviderChoices:
        env = await asyncio.to_thread(self._keys.under, session.hello.env)
        saved = await asyncio.to_thread(self._keys.variables)
        return setup.ProviderChoices(providers=provider_choices(env), saved=saved)

    @handles(methods.SETUP_MODELS)
    async def models(self, session: Session, params: setup.Login) -> setup.OfferedModels:
        from agentls.models.offers import offered_by

        if params.provider == "local":
            return setup.OfferedModels(models=list(LOCAL_SIZES))
        choice = await self._choice(session, params, "*")
        name = parse_name(choice.name, choice.settings)
        self._models.warm(choice.name, choice.settings)
        try:
            found = await offered_by(name, choice.env) if name.api.lists else []
        except AgentlsError as error:
            problem = error.message.replace(choice.name, params.provider)
            if choice.variable:
                problem = problem.replace(choice.variable, "the key")
            return setup.OfferedModels(models=[], problem=problem)
        return setup.OfferedModels(models=[each.name.partition(":")[2] for each in found])

    @handles(methods.SETUP_SAVE)
    async def save(self, session: Session, params: setup.SaveSetupParams) -> setup.SavedSetup:
        from agentls.daemon.live_check import try_model

        choice = await self._choice(session, params, params.model)
        embedded = parse_name(choice.name, choice.settings).provider == "local"
        if params.check and not embedded:  # That one is downloaded on first use.
            tried = await try_model(self._models, choice.name, choice.env, choice.settings)
            if tried.status != "ok":
                why = f"{tried.detail} {tried.fix}".removeprefix("It failed. ")
                raise AgentlsError("provider_error", why)
        summary = await asyncio.to_thread(self._store, choice)
        await self._workspaces.reload_all()
        config = await self._workspaces.reloaded(session, session.workspace(params.workspace))
        warnings = _outranking(choice, session)
        if (used := session.default_model(config)) != choice.name:
            where = "--model, AGENTLS_MODEL or the project"
            warnings.append(f"Here {where} names {used}, which outranks the default.")
        return setup.SavedSetup(model=choice.name, summary=summary, warnings=warnings)

    @handles(methods.SETUP_FORGET)
    async def forget(self, session: Session, params: setup.ForgetKeyParams) -> Empty:
        await asyncio.to_thread(self._keys.forget, params.variable)
        return Empty()

    async def _choice(self, session: Session, login: setup.Login, model: str) -> Choice:
        config = await self._workspaces.reloaded(session, session.workspace(login.workspace))
        env = session.hello.env
        if not (login.key or "").strip():  # A new key must not go to the last one's address.
            env = await asyncio.to_thread(self._keys.under, env)
        return choose(login, model, env, config.settings)

    def _store(self, choice: Choice) -> str:
        from agentls.models.setup.default_model import write_default

        # The key first, since clients take up a new default at once.
        in_keyring = choice.variable and self._keys.save(choice.variable, choice.key, choice.url)
        path = write_default(self._config_folder, choice.name, choice.entry)
        summary = f"{choice.name} is now the default model, in {path}."
        where = "the system's keyring" if in_keyring else f"{self._keys.path}, for you alone"
        return f"{summary} The key is in {where}." if choice.key else summary


def _outranking(choice: Choice, session: Session) -> list[str]:
    api = PROVIDERS.get(choice.name.partition(":")[0])
    return [
        f"{variable} is set here, and outranks what was saved."
        for variable in ((*api.key_variables, api.url_variable) if api and choice.variable else ())
        if session.hello.env.get(variable, "").strip() not in ("", choice.env[variable])
    ]
