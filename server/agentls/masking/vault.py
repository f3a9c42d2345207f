"""The secret values of one workspace. One that was ever seen stays, also when its file goes."""

import threading
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from agentls.config.locations import Locations
from agentls.masking.history import GitHistory
from agentls.masking.known import Known
from agentls.masking.sources import SecretFiles
from agentls.masking.values import Value, values_of, values_of_file
from agentls.system.bounded import drop_oldest
from agentls.system.text import whole_characters
from agentls.workspace.disk.repository import top_of
from agentls.workspace.disk.secrets import Secrets
from agentls.workspace.text.form import decode, is_binary

MAX_VALUES = 50_000
MAX_PLACES = 16


class Vault:
    """Blocking, and safe to share between threads."""

    def __init__(self, locations: Locations) -> None:
        self._locations = locations
        self._lock = threading.RLock()
        self._values: dict[Value, int] = {}
        """With how many others each came, so that a huge file is the one to run out of room."""
        self._known: Known | None = None
        self._places: dict[object, Place] = {}
        self.full = False

    @property
    def known(self) -> Known:
        with self._lock:
            self._known = self._known or Known(sorted(self._values, key=self._values.__getitem__))
            return self._known

    def add_variables(self, variables: Mapping[str, str]) -> None:
        for name, value in variables.items():
            self._add(values_of(name, whole_characters(value)))

    def add_files(self, files: Iterable[tuple[str, bytes]]) -> None:
        for name, data in files:
            if not is_binary(data):
                self._add(values_of_file(name, decode(data)))

    def places(self, folders: Sequence[Path], secrets: Secrets) -> list["Place"]:
        """Git shows the whole repository from any of its folders, so that is what is searched."""
        tops = {top_of(folder, self._locations.home) or folder for folder in folders}
        found = []
        with self._lock:
            for top in sorted(tops):
                inner = {f.relative_to(top).as_posix() for f in folders if top in f.parents}
                key = top, secrets, ("", *sorted(f"{name}/" for name in inner))
                if key not in self._places:
                    self._places[key] = Place(self, SecretFiles(*key, self._locations.state), top)
                found.append(self._places[key])
            drop_oldest(self._places, MAX_PLACES)
        return found

    def _add(self, values: Iterable[Value]) -> None:
        new = [value for value in values if value not in self._values]
        with self._lock:
            room = MAX_VALUES - len(self._values)
            self.full |= len(new) > room
            if new[:room]:
                self._values.update(dict.fromkeys(new[:room], len(new)))
                self._known = None


class Place:
    """A folder and its history, which feed a vault."""

    def __init__(self, vault: Vault, files: SecretFiles, top: Path) -> None:
        self._vault, self._files = vault, files
        self._history = GitHistory(top, files.matches)
        self._lock = threading.Lock()
        self._search: threading.Thread | None = None

    @property
    def complete(self) -> bool:
        return self._files.complete and self._history.complete

    def refresh(self, patience: float | None) -> None:
        """A long history is searched on in the background, after `patience` seconds."""
        with self._lock:
            earlier = search = self._search
            if self._history.has_moved():
                search = threading.Thread(target=self._search_history, args=[earlier], daemon=True)
                search.start()
            self._search = search
            self._vault.add_files(self._files.changed())
        if search and (patience is None or search is not earlier):
            search.join(patience)

    def _search_history(self, earlier: threading.Thread | None) -> None:
        if earlier:
            earlier.join()
        self._vault.add_files(self._history.new_versions())
