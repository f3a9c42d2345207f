"""What the user trusts each workspace to do: one small file each, replaced atomically."""

import hashlib
import json
import os
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Literal

from agentls.config.wishes import Wish, is_granted, unmet
from agentls_protocol.configuration import TrustStatus
from agentls_protocol.errors import AgentlsError

VERSION = 1


class TrustRecord:
    def __init__(self, state: Path, workspace: Path) -> None:
        self._workspace = workspace
        self.path = state / "trust" / f"{hashlib.sha256(os.fsencode(workspace)).hexdigest()}.json"

    def status(self, wishes: Sequence[Wish] | None) -> TrustStatus:
        """`wishes` is None for a workspace with no files of its own."""
        state: Literal["no_config", "trusted", "untrusted", "changed"]
        if wishes is None:
            state, asks = "no_config", []
        elif (trusted := self._trusted) is None:
            state = "untrusted"
            asks = [wish.text for wish in wishes if wish.guard_of is None and not wish.routine]
            asks = list(dict.fromkeys(asks)) or ["its settings apply to every agent"]
        else:
            asks = unmet(wishes, trusted)
            state = "changed" if asks else "trusted"
        digest = hashlib.sha256(json.dumps(wishes).encode()).hexdigest()[:32]
        return TrustStatus(
            workspace=self._workspace.as_uri(), state=state, asks=asks, digest=digest
        )

    def grants(self, wish: Wish) -> bool:
        return is_granted(wish, self._trusted or ())

    def write(self, wishes: Sequence[Wish] | None) -> None:
        """None withdraws the trust."""
        import tempfile

        try:
            if wishes is None:
                self.path.unlink(missing_ok=True)
                return
            # A grant's text may quote a token, and is never shown from the record.
            kept = [wish._replace(text="") if wish.guard_of is None else wish for wish in wishes]
            record = {"version": VERSION, "workspace": str(self._workspace), "wishes": kept}
            self.path.parent.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            self.path.parent.mkdir(mode=0o700, exist_ok=True)
            with tempfile.NamedTemporaryFile("w", dir=self.path.parent, delete=False) as file:
                json.dump(record, file)
            os.replace(file.name, self.path)
        except OSError as error:
            message = f"The trust record {self.path} cannot be written: {error.strerror}."
            raise AgentlsError("storage", message) from None

    @cached_property
    def _trusted(self) -> list[Wish] | None:
        """A damaged record, or one of another version, trusts nothing."""
        try:
            record = json.loads(self.path.read_bytes())
            return [Wish(*w) for w in record["wishes"]] if record["version"] == VERSION else None
        except (OSError, ValueError, KeyError, TypeError):
            return None
