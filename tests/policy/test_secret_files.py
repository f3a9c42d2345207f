"""Which files are secret, and what becomes of a command that wants one."""

import re
import subprocess

import pytest

from tests.support.judged_calls import MARKER, Agent
from tests.support.project import notices
from tests.support.steps import write

pytestmark = pytest.mark.usefixtures("sandbox")


def pem(*labels):
    return "".join(f"-----BEGIN {name}-----\n{MARKER}\n-----END {name}-----\n" for name in labels)


SECRET = {
    ".npmrc": f"registry=https://npm.example/\n//npm.example/:_authToken={MARKER}\n",
    "windows/.NPMRC": f"_auth = {MARKER}\r\n".encode("utf-16"),
    "copy/.npmrc.bak": f"_password={MARKER}",
    ".yarnrc": f'"//npm.example/:_authToken" "{MARKER}"',
    ".yarnrc.yml": f'npmScopes:\n  ours:\n    npmAuthToken: "{MARKER}"\n',
    "folded/.yarnrc.yml": f"npmAuthToken: >-\n  {MARKER}\n",
    "next/.yarnrc.yml": f"npmAuthIdent:\n  {MARKER}\n",
    ".envrc": f"use flake\nexport STRIPE={MARKER}\n",
    ".dev.vars": MARKER,
    ".dev.vars.staging": MARKER,
    "infra/terraform.tfstate": MARKER,
    "infra/terraform.tfstate.backup": MARKER,
    "infra/prod.auto.tfvars": f'db_password = "{MARKER}"',
    ".streamlit/secrets.toml": MARKER,
    ".docker/config.json": MARKER,
    ".kube/config": MARKER,
    ".gitmodules": f"[submodule 'a']\n\turl = https://me:{MARKER}@git.example/a\n",
    "pip.conf": f"[global]\nindex-url = https://{MARKER}-long@pip.example/simple\n",
    "gradle.properties": f"signing.password={MARKER}",
    "NuGet.Config": f'<add key="ClearTextPassword" value="{MARKER}" />',
    ".m2/settings.xml": f"<password>{MARKER}</password>",
    ".bundle/config": f'BUNDLE_GEMS__EXAMPLE__COM: "{MARKER}"',
    "auth.json": f'{{"http-basic": {{"a": {{"password": "{MARKER}"}}}}}}',
    "gcp-service-account.json": f'{{"private_key": "{MARKER}"}}',
    ".cursor/mcp.json": f'{{"headers": {{"Authorization": "Bearer {MARKER}"}}}}',
    "both.pem": pem("CERTIFICATE", "EC PRIVATE KEY"),
    "config/master.key": MARKER,
}
PUBLIC = {
    "fixtures/cert.pem": pem("CERTIFICATE", "CERTIFICATE"),
    "fixtures/jwt.key": pem("PUBLIC KEY"),
    "web/.npmrc": "always-auth=true\n//npm.example/:_authToken=${NPM_TOKEN}\n",
    "web/.yarnrc.yml": 'npmAlwaysAuth: true\nnpmAuthToken: "${NPM_TOKEN:-}"\n',
    "web/.envrc": "# export A=b\nuse flake\n",
    "web/.gitmodules": "url = ssh://git@secret.example/a\nurl = https://me@git.example/token\n",
    "web/prod.tfvars": 'region = "north"',
    "web/.cursor/mcp.json": '{"headers": {"Authorization": "Bearer ${env:TOKEN}"}}',
    "locales/en/auth.json": '{"password": "Password"}',
    "chart/secrets.yaml": "password: {{ .Values.password }}",
    ".dev.vars.example": "A=b",
}


def plant(ws, files):
    for name, content in files.items():
        (ws / name).parent.mkdir(parents=True, exist_ok=True)
        (ws / name).write_bytes(content if isinstance(content, bytes) else content.encode())


async def test_token_files_need_a_person_and_their_harmless_twins_do_not(agent, ws):
    plant(ws, SECRET | PUBLIC)
    it = await agent("read_only")
    verdicts = {name: await it.verdict("view_file", path=name) for name in SECRET | PUBLIC}
    assert verdicts == dict.fromkeys(SECRET, "person") | dict.fromkeys(PUBLIC, "run")


async def test_commands_get_the_harmless_files_and_no_token(agent, ws):
    plant(ws, SECRET | PUBLIC)
    await (await agent()).run(f"cat {' '.join(SECRET)} > secret; cat {' '.join(PUBLIC)} > public")
    assert MARKER.encode() not in (ws / "secret").read_bytes().replace(b"\0", b"")
    assert (ws / "public").read_text() == "".join(PUBLIC.values())


async def test_a_file_is_secret_from_when_a_token_is_saved_or_typed(agent, ws, editor):
    write(ws, {".npmrc": "fund=false\n", "web/.npmrc": "fund=false\n"})
    it = await agent()
    assert (await it.run("cat .npmrc")).output == "fund=false"
    write(ws, {".npmrc": f"_authToken={MARKER}\n"})
    await it.run("cat .npmrc web/.npmrc > seen")
    assert (ws / "seen").read_text() == "fund=false\n"
    await editor.open("web/.npmrc", f"_authToken={MARKER}\n")
    assert await it.verdict("view_file", path="web/.npmrc") == "person"


async def test_git_works_with_a_token_in_its_settings_and_never_shows_it(agent, ws, user):
    it = await agent()
    assert await it.verdict("view_file", path=".git/config") == "run"
    url, header = f"https://me:{MARKER}@git.example/a", f"AUTHORIZATION: basic {MARKER}"
    for setting in (["remote.origin.url", url], ["http.extraheader", header], ["user.name", "Me"]):
        subprocess.run(["git", "config", *setting], cwd=ws, env=user.env, check=True)
    assert await it.verdict("view_file", path=".git/config") == "person"
    call = await it.run("git status -s && git config --list --local > seen")
    assert call.status == "ok" and "sandbox" not in call.output
    seen = (ws / "seen").read_text()
    assert "user.name=Me" in seen and "https://git.example/a" in seen and MARKER not in seen


async def test_model_and_user_are_told_of_each_hidden_file_that_a_command_opens(agent, ws, editor):
    names = ["api/.env", "web/.env", "job/.env", "unused/.env", "data/a"]
    write(ws, dict.fromkeys(names, MARKER) | {"serve.sh": "cat web/.e*v", ".npmrc": "_auth=a"})
    it = await agent(rules=[{"deny": "view_file", "path": "data"}])
    assert (await it.run("ls api; test -f .npmrc; echo fine")).output.endswith("fine")
    for command, hidden in {
        "cp -r api api.backup": "api/.env",
        "sh serve.sh": "web/.env",
        "ls d*a": "data",
        "cat .npm*; false": "the credentials in .npmrc",
    }.items():
        assert f"hides {hidden}" in (await it.run(command)).output
        assert f"hides {hidden}" in notices(editor)
    job = await it.run("cat j*/.e*v; sleep 300", background=True)
    await editor.until(lambda: "hides job/.env" in notices(editor))
    number = int(re.findall(r"Job (\d+)", job.output)[0])
    assert "hides job/.env" in job.output + (await it.call("stop_job", job=number)).output
    assert "unused" not in notices(editor)


async def test_a_wanted_variable_is_named_and_a_person_can_lend_it(user, ws, model):
    write(ws, {"deploy.sh": 'echo "$DEPLOY_TOKEN" > seen', "notes": "OTHER_TOKEN"})
    env = dict.fromkeys(["DEPLOY_TOKEN", "OTHER_TOKEN", "OPENAI_API_KEY"], MARKER)
    editor = await user.editor(ws, env=env)
    it = await Agent.create(editor, model, rules=[{"allow": "run_command"}])
    assert (await it.run("cat notes")).output == "OTHER_TOKEN"
    assert "withholds DEPLOY_TOKEN:" in (await it.run("sh deploy.sh")).output
    assert "DEPLOY_TOKEN" in notices(editor) and "OTHER_TOKEN" not in notices(editor)
    assert "withholds OTHER_TOKEN" in (await it.run("true; sh -c 'cat not*; false'")).output
    lent = await it.run("sh deploy.sh", secrets=["DEPLOY_TOKEN"])
    assert lent.verdict == "person" and (ws / "seen").read_text() == f"{MARKER}\n"
    assert "sandbox.env" in (await it.run("true", secrets=["OPENAI_API_KEY"])).output


async def test_a_yes_lends_one_file_once_or_until_it_is_revoked(agent, ws, editor):
    write(ws, {".env": MARKER, "other.env": "other", "closed.env": "closed"})
    rules = [{"allow": "run_command"}, {"deny": "view_file", "path": "closed.env"}]
    it = await agent(rules=rules)

    async def seen(**args):
        command = "cat .env other.env > seen; echo lost > .env"
        call = await it.call("run_command", "allow", command=command, **args)
        return call.verdict, (ws / "seen").read_text()

    assert await seen(secrets=[".env"]) == ("person", MARKER)
    assert await seen() == ("run", "")
    assert await seen(secrets=[".env"], remember="workspace") == ("person", MARKER)
    it = await agent(rules=rules)
    assert await seen() == await seen(secrets=[".env"]) == ("run", MARKER)
    assert await it.verdict("view_file", path=".env") == "person"
    assert await it.judge("true", secrets=["closed.env"]) == "deny"
    (grant,) = (await editor.call("grant/list"))["grants"]
    await editor.call("grant/revoke", grantId=grant["grantId"])
    assert await seen() == ("run", "")


async def test_a_profile_lends_only_the_files_that_it_names(agent, ws):
    write(ws, {".env": MARKER, "api/.env": "other"})
    (ws / "data").symlink_to("api/.env")
    it = await agent(sandbox={"read": [".env", "api", "data", "."]})
    await it.run("cat .env api/.env data > seen")
    assert (ws / "seen").read_text() == MARKER


@pytest.mark.parametrize("draft", [False, True])
async def test_a_lent_file_stays_masked_for_the_model(agent, ws, model, draft):
    write(ws, {".env": f"API_KEY={MARKER}\n"})
    it = await agent(draft=draft)
    assert "hides .env" in (await it.run("cat .env")).output
    call = await it.run("cat .env", secrets=[".env"])
    assert MARKER in call.streamed and "cannot hold" not in call.output
    assert "API_KEY=" in model.requests[-1].text and MARKER not in model.requests[-1].text
