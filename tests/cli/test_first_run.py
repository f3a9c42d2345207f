"""`agentls setup`: what is saved, and who gets to see the key."""

import json

from tests.support.model_server import HttpError, ModelServer, ToolCalls

KEY = "made-up-7f3a9c1e5b2d"
PING = ToolCalls.one("ping", word="hello")
CONFIG = "# Mine.\nmodel: 'openai:old'  # For now.\nsecrets:\n  - '*.pin'\n"
KEYRING = """
import json, os, pathlib
from keyring.backend import KeyringBackend

FILE = pathlib.Path(os.environ["HOME"], "ring.json")

class Ring(KeyringBackend):
    priority = 1
    def get_password(self, service, name):
        return json.loads(FILE.read_text()).get(name)
    def set_password(self, service, name, password):
        FILE.write_text(json.dumps({name: password}))
    def delete_password(self, service, name):
        FILE.write_text("{}")
"""


async def test_a_saved_key_reaches_its_provider_and_nobody_else(own_user, model, ws):
    user, url = own_user, f"{model.url}/v1"
    for name in ("AGENTLS_MODEL", "OPENAI_BASE_URL", "OPENAI_API_KEY"):
        del user.env[name]
    (user.home / "ring.py").write_text(KEYRING)
    user.env |= {"PYTHONPATH": str(user.home), "PYTHON_KEYRING_BACKEND": "ring.Ring"}
    config = user.write_config("config.yaml", CONFIG)
    setup = ("setup", "--provider", "openai-chat", "--url", url, "--model", "new", "--key-stdin")

    model.play([HttpError(401, f"Wrong key {KEY}"), PING])
    refused = await user.run(*setup, cwd=ws, input=KEY)
    assert refused.returncode == 1 and KEY not in refused.stderr and config.read_text() == CONFIG
    saved = await user.run(*setup, cwd=ws, input=f"{KEY}\r\n")
    assert "keyring" in saved.stderr and KEY in (user.home / "ring.json").read_text()
    assert KEY not in next(user.home.rglob("keys.json")).read_text()
    assert config.read_text().split() == CONFIG.replace("openai:old", "openai-chat:new").split()

    command = "env | grep -c -e made-up -e OPENAI; cat ~/ring.json"
    model.play([ToolCalls.one("run_command", command=command), "Done."])
    assert (await user.run("run", "--policy", "allow_all", "go", cwd=ws)).returncode == 0
    last = model.requests[-1]
    assert last.headers["Authorization"] == f"Bearer {KEY}"
    assert "0\n" in last.results[0] and "[masked:" in last.results[0] and KEY not in last.text

    model.play(["Own key."])
    own = {"OPENAI_API_KEY": "of-this-shell", "OPENAI_BASE_URL": url}
    await user.run("run", "hi", cwd=ws, env=own)
    assert model.requests[-1].headers["Authorization"] == "Bearer of-this-shell"
    with ModelServer(["Elsewhere."]) as other:
        await user.run("run", "hi", cwd=ws, env={"OPENAI_BASE_URL": f"{other.url}/v1"})
        assert KEY not in str(other.requests[0].headers)

    anew = ("setup", "--provider", "openai", "--model", "new", "--key-stdin", "--no-check")
    assert (await user.run(*anew, cwd=ws, input=KEY)).returncode == 0
    assert json.loads(next(user.home.rglob("keys.json")).read_text())["OPENAI_API_KEY"]["url"] == ""

    assert (await user.run("setup", "--forget", cwd=ws)).stdout == "OPENAI_API_KEY\n"
    await user.run("setup", "--forget", "OPENAI_API_KEY", cwd=ws)
    assert KEY not in (user.home / "ring.json").read_text()
    assert (await user.run("setup", "--forget", cwd=ws)).stdout == ""
