import json
from pathlib import Path

import jsonschema
import pytest

from agentls_protocol.agents import TurnResult
from agentls_protocol.generate.catalog import COMMAND
from agentls_protocol.generate.outputs import outputs
from agentls_protocol.usage import Usage

CHECKOUT = Path(__file__).parents[2]


def test_generated_files_follow_the_method_table():
    stale = [
        name
        for name, text in outputs().items()
        if (CHECKOUT / name).read_text(encoding="utf-8") != text
    ]
    assert not stale, f"{', '.join(stale)}: out of date. Run `{COMMAND}` and commit the result."


def test_schema_describes_what_is_on_the_wire():
    document = json.loads((CHECKOUT / "protocol/schema.json").read_text())
    prompt = document["methods"]["agent/prompt"]
    result = TurnResult(turn_id="t", status="completed", text="", usage=Usage()).to_json()

    jsonschema.validate({"agentId": "a", "content": "hi"}, document | prompt["params"])
    jsonschema.validate(result, document | prompt["result"])
    with pytest.raises(jsonschema.ValidationError, match="Additional properties"):
        jsonschema.validate({"agentId": "a", "content": "", "x": 1}, document | prompt["params"])
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate(result | {"unsaved": None}, document | prompt["result"])
