"""What the trials share: the real daemon behind a relay, and the row that each reports."""

import contextlib
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from benchmarks.race.contestants import OURS
from benchmarks.race.endpoint import Endpoint
from benchmarks.race.lane import Lane


class Row(NamedTuple):
    label: str
    figure: str
    target: str = ""
    met: bool = True


@contextlib.contextmanager
def fresh_lane() -> Iterator[Lane]:
    with tempfile.TemporaryDirectory(prefix="endurance-") as name, Endpoint() as model:
        lane = Lane(OURS["serve"]["chat"], Path(name).resolve(), model)
        try:
            yield lane
        finally:
            lane.stop_daemon()
