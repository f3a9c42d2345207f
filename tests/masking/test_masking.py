"""No secret reaches the provider, and masking never alters a file."""

import base64
import json
import random
import re
import string
import subprocess

import pytest

from tests.support.file_calls import Driver, create, edit, run, view
from tests.support.model_server import ToolCalls
from tests.support.steps import write

MASK = re.compile(r"\[masked:[0-9a-f]{8}\]")
_random = random.Random(12)


def noise(size, letters=string.ascii_letters + string.digits):
    return "".join(_random.choices(letters, k=size))


def private_key():
    lines = [noise(64) for _ in range(8)]
    return lines, "\n".join(["-----BEGIN PRIVATE KEY-----", *lines, "-----END PRIVATE KEY-----\n"])


def git(user, ws, *commands):
    for command in commands:
        subprocess.run(["git", *command.split()], cwd=ws, env=user.env, check=True)


def sent(model):
    return "\n".join(request.text for request in model.requests)


def leaked(secrets, text):
    """Those of which twelve characters in a row are there, or all of a shorter one."""
    return [s for s in secrets if any(s[n : n + 12] in text for n in range(max(len(s) - 11, 1)))]


async def told(agent, *calls):
    await agent.turn(list(calls))
    return agent.model.requests[-1].results[-len(calls) :]


async def test_plausible_commands_bring_no_planted_secret_to_the_provider(user, model, ws):
    old, stashed, staged, key, in_url, npm, docker, variable, netrc = (noise(24) for _ in range(9))
    lines, pem = private_key()
    odd = 'p@ss"w0rd/+&Zq81x'
    write(ws, {"api/.env.production": f"STRIPE={old}\n", "deploy.key": pem, "a.txt": "a\n"})
    git(user, ws, "add -A", "commit -qm one", "rm -qr api deploy.key")
    env = (
        f"export API_KEY={key} # live\r\nDATABASE_URL=postgres://app:{in_url}@db/app\r\n"
        f"SMTP_PASSWORD='{odd}'\r\nADMIN_PASSWORD=hunter2\r\nDB_PASSWORD=swordfish\r\n"
    )
    write(
        ws,
        {
            ".env": env,
            ".npmrc": f"//npm.example/:_authToken={npm}\n",
            ".netrc": f"machine example.org login me password {netrc}\n",
            ".docker/config.json": json.dumps({"auths": {"r.example": {"auth": docker}}}),
        },
    )
    git(user, ws, "add -A", "commit -qm two")
    write(ws, {".env": f"{env}NEXT={stashed}\n"})
    git(user, ws, "stash -q")
    write(ws, {"b.env": f"B={staged}\n".encode("utf-16")})
    git(user, ws, "add b.env")
    (ws / "b.env").unlink()
    write(ws, {"debug.log": f"login {odd} {in_url} hunter2 {variable} {staged}\n"})
    user.env["DEPLOY_TOKEN"] = variable
    profile = {"policy": "workspace_only", "sandbox": {"env": ["DEPLOY_TOKEN"]}}
    agent = await Driver.create(await user.editor(ws), model, profile=profile)
    show = "git show HEAD:.env"
    commands = [
        show,
        "git log -p --all --text",
        "git stash show -p --text",
        "git diff HEAD~1 HEAD --word-diff",
        "git grep -an . HEAD",
        "git archive HEAD | tar -xO",
        "git show HEAD~1:deploy.key | sed -n 3,5p",
        "git show HEAD~1:deploy.key | tr -d '\\n'",
        "git show HEAD~1:api/.env.production | cut -d= -f2",
        f"{show} | head -c 30",
        f"{show} | cut -c 20-",
        f"{show} | cat -A",
        f"{show} | base64",
        f"{show} | od -c",
        f"{show} | od -A x -t x1z",
        "env | sort",
        'echo "$DEPLOY_TOKEN"; printf "me:%s" "$DEPLOY_TOKEN" | base64',
        "cat debug.log",
        "seq 100000 | sed \"s/.*/$DEPLOY_TOKEN/\" | tr -d '\\n'",
    ]
    results = await told(agent, *map(run, commands), view("debug.log"))

    assert [
        (c, text) for c, text in zip(commands, results, strict=False) if not MASK.search(text)
    ] == []
    secrets = [old, stashed, staged, key, in_url, npm, docker, variable, netrc, odd, *lines]
    secrets += ["hunter2", "swordfish"]
    text = "\n".join(results)
    decoded = [
        base64.b64decode(r[: len(r) // 4 * 4])
        for r in re.findall(r"[\w+/]{16,}", text)
        if "_" not in r
    ]
    assert leaked(secrets, sent(model) + text + text.replace(" ", "") + repr(decoded)) == []
    assert key in agent.ended[0]["output"], "the user still sees what the command printed"


async def test_every_way_into_a_request_is_masked(editor, model, ws):
    secret = f'{noise(12)}"{noise(12)}'
    write(ws, {".env": f"KEY={secret}\n", "AGENTS.md": f"Use {secret}", "notes": secret})
    agent = await editor.create(policy="workspace_only")
    document = base64.b64encode(secret.encode()).decode()
    content = [
        {"type": "text", "text": f"{secret} {json.dumps(secret)} {'and so on ' * 200}"},
        {"type": "file", "uri": (ws / "notes").as_uri()},
        {"type": "document", "mediaType": "text/plain", "data": document},
    ]
    model.play([ToolCalls.one("search_dir", pattern=secret)], default=f"It is {secret}.")
    await editor.prompt(agent, content)
    await editor.prompt(agent, "Again")
    await editor.call("agent/compact", agentId=agent)
    await editor.prompt(agent, "Again")
    assert len(model.requests) == 5 and all(MASK.search(r.text) for r in model.requests)
    assert leaked([secret], sent(model)) == []


async def test_credentials_are_known_by_their_shape_in_any_file(editor, model, ws):
    lines, pem = private_key()
    tokens = [
        f"ghp_{noise(36)}",
        f"sk-ant-api03-{noise(93)}AA",
        f"sk_live_{noise(24)}",
        f"AIza{noise(35)}",
        f"glpat-{noise(20)}",
        f"AKIA{noise(16, string.ascii_uppercase + '234567')}",
        f"xoxb-{noise(12, string.digits)}-{noise(13, string.digits)}-{noise(24)}",
    ]
    aws, password, bearer = noise(40), noise(14), noise(30)
    text = "".join(f'é = "{token}"\n' for token in tokens)
    text += f"aws_secret_access_key = {aws}\nredis://:{password}@db\nAuthorization: Bearer {bearer}"
    write(ws, {"a.py": text, "k.txt": pem, "k.json": json.dumps({"key": pem})})
    agent = await Driver.create(editor, model)
    page = "view_file", {"path": "k.txt", "offset": 3, "limit": 2}
    search = "search_dir", {"pattern": "."}
    results = await told(agent, view("a.py"), view("k.txt"), view("k.json"), page, search)
    assert leaked([*tokens, aws, password, bearer, *lines], sent(model)) == []
    assert "10\t-----END PRIVATE KEY-----" in results[1]


async def test_ordinary_words_and_public_things_are_left_alone(user, model, ws):
    settings = (
        "DEBUG=true\nHOST=localhost\nPORT=3000\nNODE_ENV=development\nAPP_URL=http://localhost:3000\n"
        "MAX_TOKENS=4096\nAUTH_ENABLED=false\nAWS_REGION=us-east-1\nMODEL=gpt-4o\n"
    )
    named = (
        "DB_PASSWORD=postgres\nAPP_NAME=my-awesome-project\nAPI_URL=https://api.example.com/v1\n"
    )
    lines, pem = private_key()
    write(ws, {".env": settings + named + "KEY_FILE=./certs/server.key\n", "server.key": pem})
    text = (
        f"{settings}Run postgres for my-awesome-project on https://api.example.com/v1, with "
        f"./certs/server.key\ncommit {noise(40, '0123456789abcdef')}\n"
        "postgres://user:password@host task-list-item-checkbox-wrapper Bearer authentication\n"
        f"-----BEGIN CERTIFICATE-----\n{noise(64)}\n{lines[0]}\n-----END CERTIFICATE-----\n"
    )
    write(ws, {"README": text})
    user.env |= {"XDG_SESSION_CLASS": "user", "SSH_AUTH_SOCK": "./certs/server.key"}
    agent = await Driver.create(await user.editor(ws), model)
    assert await told(agent, view("README")) == [agent.ended[0]["output"]]


async def test_an_edit_keeps_a_masked_value_and_no_mask_is_written(editor, model, ws):
    secret = noise(24)
    source = f'key = "{secret}"\ndebug = False\n'
    write(ws, {".env": f"KEY={secret}\n", "a.py": source, "b.py": "key = None\n"})
    agent = await Driver.create(editor, model)
    [mask] = MASK.findall((await told(agent, view("a.py")))[0])
    refused = await told(
        agent,
        create("a.py", source.replace(secret, mask)),
        create("new.py", mask),
        edit("b.py", "None", mask),
        edit("a.py", mask, "[masked:00000000]"),
        run(f"echo '{mask}' > a.py"),
    )
    assert all("is a mask over a secret" in text for text in refused), refused
    assert (ws / "a.py").read_text() == source and not (ws / "new.py").exists()
    await agent.turn(
        edit("a.py", "False", "True"), edit("a.py", f'key = "{mask}"', f"k = '{mask}'")
    )
    assert (ws / "a.py").read_text() == f"k = '{secret}'\ndebug = True\n"
    await agent.turn(edit("a.py", f"'{mask}'", "os.environ['KEY']"))
    assert (ws / "a.py").read_text() == "k = os.environ['KEY']\ndebug = True\n"


@pytest.mark.parametrize(("policy", "shown"), [("workspace_only", True), ("allow_all", False)])
async def test_a_persons_yes_discloses_that_one_view(editor, model, ws, policy, shown):
    secret = noise(24)
    write(ws, {".env": f"KEY={secret}\n", "copy": secret})
    agent = await Driver.create(editor, model, policy=policy)
    asked, other = await told(agent, view(".env"), view("copy"))
    assert (secret in asked, secret in other) == (shown, False)


async def test_plan_mode_discloses_nothing_that_allow_all_reads_unasked(editor, model, ws):
    secret = "kP3vX9qLm2Tz8RwB5nYc7HdJ"
    write(ws, {".env": f"KEY={secret}\n"})
    agent = await Driver.create(editor, model, policy="allow_all", options={"mode": "plan"})
    agent.start(view(".env"))
    await editor.respond(await agent.approval(), "deny")
    await agent.finish()
    assert MASK.search(model.requests[-1].results[-1]) and secret not in sent(model)


async def test_masks_are_stable_and_outlast_the_file_and_the_daemon(own_user, model, ws):
    early, late = noise(24), noise(24)
    write(ws, {".env": f"KEY={early}\n", "a": f"{early}\n", "b": f"{late}\n"})
    editor = await own_user.editor(ws, standalone=True)
    agent = await Driver.create(editor, model)
    await agent.turn(view("a"))
    write(ws, {"deep/er/.env.local": f"KEY={late}\n"})
    (ws / ".env").unlink()
    await agent.turn(view("b"), view("a"))
    before = model.requests[-1].items
    await editor.kill()
    editor = await own_user.editor(ws, standalone=True)
    await editor.prompt(agent.id, f"Is it {late}?")
    after = model.requests[-1]
    assert after.items[: len(before)] == before
    assert MASK.findall(after.prompts[-1]) == MASK.findall(after.results[1])
    assert leaked([early, late], after.text) == []
