"""`python -m agentls_protocol.generate`, from the top of a checkout."""

import sys
from pathlib import Path

from agentls_protocol.generate.outputs import outputs

if not Path("protocol/agentls_protocol").is_dir():
    sys.exit("Run this from the top of an agentls checkout.")
for name, text in outputs().items():
    Path(name).write_text(text, encoding="utf-8", newline="\n")
    print(name)
