"""Which files are secret, and what becomes of a command that wants one."""

import pytest

from tests.policy.driver import MARKER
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
