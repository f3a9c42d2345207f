"""What a person can pick for a conversation: its mode and its model."""

from collections.abc import Mapping

from agentls_protocol.agents import AgentInfo
from agentls_protocol.configuration import Profiles
from agentls_protocol.wire import Json, Mode

FIRST_PROFILE = "code"
MODE, MODEL = "mode", "model"
_MODES: dict[Mode, str] = {
    "auto": "Edits files and runs sandboxed commands without asking.",
    "plan": "Changes nothing until you accept its plan.",
}


class Choices:
    """ACP has one list of modes. It holds the profiles, then `auto` and `plan`."""

    def __init__(self, profiles: Profiles, agent: AgentInfo, model: str | None) -> None:
        self.profiles = {profile.name: profile for profile in profiles.profiles}
        self._modes = {profile.name: profile.description for profile in profiles.profiles}
        self._modes |= {mode: text for mode, text in _MODES.items() if mode not in self.profiles}
        self.agent, self.model = agent, model or profiles.model
        self._models = dict.fromkeys(filter(None, [profiles.model, *profiles.models]), "")

    @property
    def mode(self) -> str:
        agent = self.agent
        is_profile = agent.policy == "read_only" or not self.as_mode(agent.mode)
        return agent.profile if is_profile else agent.mode

    def as_mode(self, chosen: str) -> Mode | None:
        """A profile of the same name comes first."""
        return next((mode for mode in _MODES if mode == chosen and mode not in self.profiles), None)

    def state(self) -> Json:
        """Older clients read `modes`, and newer ones `configOptions` alone."""
        modes = [
            {"id": name, "name": name, "description": description}
            for name, description in _including(self.mode, self._modes).items()
        ]
        return {
            "modes": {"currentModeId": self.mode, "availableModes": modes},
            "configOptions": self.options(),
        }

    def options(self) -> list[Json]:
        options = [_select(MODE, "Mode", self.mode, self._modes)]
        if self.model:
            options.append(_select(MODEL, "Model", self.model, self._models))
        return options


def _including(current: str, values: Mapping[str, str]) -> Mapping[str, str]:
    return values if current in values else {**values, current: ""}


def _select(key: str, label: str, current: str, values: Mapping[str, str]) -> Json:
    return {
        "type": "select",
        "id": key,
        "category": key,
        "name": label,
        "currentValue": current,
        "options": [
            {"value": value, "name": value, "description": description or None}
            for value, description in _including(current, values).items()
        ],
    }
