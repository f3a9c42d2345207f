"""The paths that a sandboxed command may not create, since no mount can cover what is absent."""

import os
from collections.abc import Iterable, Sequence
from pathlib import Path

from agentls.policy.places import Places
from agentls.policy.rules import Ruling
from agentls.system.paths import RULES
from agentls.workspace.disk.new_repositories import would_be_live
from agentls.workspace.disk.paths import prefix_of, relative
from agentls.workspace.disk.self_running import is_settings_folder, leads_to_one, runner_of


class Barred:
    def __init__(self, places: Places, named: Iterable[Path], rulings: Sequence[Ruling]) -> None:
        """Blocking. `named` are protected by their own names, and `rulings` deny paths."""
        self._places, self._rulings = places, rulings
        inside = [path for path in named if places.is_inside(path) and ".git" not in path.parts]
        self.absent = [path for path in inside if not os.path.lexists(path)]
        self._prefixes = tuple(RULES.fold(prefix_of(path)) for path in inside)

    def covers(self, path: Path) -> bool:
        """Asked for each write of a command, with a real path."""
        names = [name for root in self._places.roots if (name := relative(path, root))]
        return bool(names) and (
            RULES.fold(prefix_of(path)).startswith(self._prefixes)
            or any(map(runner_of, names))
            or would_be_live(path, names[0])
            or (any(map(is_settings_folder, names)) and os.path.islink(path))
            or any(self._places.matches(ruling, path) for ruling in self._rulings)
        )

    def covers_link(self, path: Path) -> bool:
        """A link in place of a folder above a barred path would fill that, now or later."""
        names = [name for root in self._places.roots if (name := relative(path, root))]
        return bool(names) and (
            any(prefix.startswith(RULES.fold(prefix_of(path))) for prefix in self._prefixes)
            or any(map(leads_to_one, names))
            or any(self._places.leads_to(ruling, path) for ruling in self._rulings)
        )
