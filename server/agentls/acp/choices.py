"""What a person can pick for a conversation: its profile, as a mode, and its model."""

from collections.abc import Mapping

from agentls_protocol.configuration import Profiles
from agentls_protocol.wire import Json

MODE, MODEL = "mode", "model"


class Choices:
    def __init__(self, profiles: Profiles, mode: str, model: str | None) -> None:
        self.mode, self.model = mode, model or profiles.model
        self._modes = {profile.name: profile.description for profile in profiles.profiles}
        self._models = dict.fromkeys(filter(None, [profiles.model, *profiles.models]), "")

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
        options = [_select(MODE, "Profile", self.mode, self._modes)]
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
