"""The command analysis against real bash, where the only programs record their arguments."""

import subprocess
import sys

WORDS = ["aa", "bb", "x", "-f", "1", "2", "é", "😀", "a=b", "x~1", "'a; b'", '"c | d"', "''", "%"]
WORDS += [r'"a\|b"', r'"\.py$"', r'"\"; \\"']

# With no PATH, every program is "not found", so this function sees each one.


def test_no_line_crashes_or_stalls_the_parser():
    """In a process of its own, since the fault that this guards against is a segfault."""
    code = r"""
import random
from agentls.policy.shell.sightings import sightings
pieces = ["{1..", "{", "\U000e0001", "\U0010ffff", "<<a ", "<<-", "$(", "${", "a=(", "a|", "\n",
          "env ", "sh -c ", "'", '"', "`", "\\", "1", " ", "[[ ", "\ud800"]
rng = random.Random(2)
for _ in range(2000):
    sightings("echo " + "".join(rng.choices(pieces, k=rng.randint(1, 12))))
for piece in pieces:
    sightings(piece * (8000 // len(piece)))
    sightings(piece * (100_000 // len(piece)))
"""
    assert subprocess.run([sys.executable, "-c", code], timeout=120).returncode == 0
