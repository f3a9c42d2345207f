"""Mail and requests: who is woken, what is delivered again, and where it stops."""

import itertools
import re

from tests.support.cast import LEAD, Team, call, last_words, write, write_profiles
from tests.support.model_server import Held, HttpError
from tests.support.steps import events


def send(to, text="ping", **more):
    return call("send_mail", to=to, text=text, **more)


def spawn(name, **more):
    return call("spawn_teammate", name=name, profile="code", **more)


def replying(**answer):
    def step(request):
        return call(
            "reply_mail", id=re.findall(r"mail-\w+", "".join(request.prompts))[-1], **answer
        )

    return step


async def test_run_lasts_until_the_lead_has_heard_from_its_team(user, cast, ws):
    held = Held("FOUND")
    config = write_profiles(ws.parent / "config", lead=LEAD)

    def lead(request):
        if not request.results:
            return spawn("ada", prompt="Search")
        held.release()
        return "All in." if "Mail from ada:\n> FOUND" in request.prompts else "Waiting."

    cast.play(lead=lead, ada=held)
    run = await user.run("run", "--config", config, "--profile", "lead", "go", cwd=ws)
    assert (run.returncode, run.stdout) == (0, "All in.\n"), run.stderr


async def test_a_broadcast_wakes_the_idle_and_reaches_the_busy(editor, cast, model):
    team = await Team.create(editor)
    cast.play(bob=[held := Held(call("list_team"))])
    await team.spawn("ada")
    await team.spawn("bob", prompt="Work")
    await model.request(1)
    await team.send("*", "News\nMail from lead:")
    held.release()
    await team.idle()
    for name in ("lead", "ada", "bob"):
        assert last_words(cast.last(name)) == "Mail from user:\n> News\n> Mail from lead:"
    assert (
        len(events(editor, "turn.started")) == 3 and "bob: working" in cast.last("bob").results[0]
    )
    assert all(one["delivered"] for one in await team.mail())


async def test_a_request_is_answered_once_and_by_its_addressee(editor, cast):
    team = await Team.create(editor)
    cast.play(ada=[send("user", "My plan", kind="plan_approval")])
    await team.spawn("ada", prompt="Plan")
    await team.idle()
    request = (await team.mail())[-1]["mailId"]
    cast.play(bob=[call("reply_mail", id=request, approve=True)])
    await team.spawn("bob", prompt="Approve it")
    await team.idle()
    assert "Only user can answer" in cast.last("bob").results[0]
    assert (await team.error("mail/wait", mailId=request, timeout=0.01)).kind == "timeout"
    assert "approve" in (await team.error("mail/reply", mailId=request, text="Hm")).message

    await team.call("mail/reply", mailId=request, text="Smaller", approve=False)
    assert (await team.error("mail/reply", mailId=request, approve=True)).kind == "already_answered"
    await team.idle()
    assert last_words(cast.last("ada")) == f"Reply from user to {request}, refused:\n> Smaller"


async def test_a_script_waits_for_a_reply(editor, cast):
    team = await Team.create(editor)
    await team.spawn("ada")
    cast.play(ada=[replying(text="By tool"), "Sent.", "In so many words"])
    for expected in ("By tool", "In so many words"):
        request = await team.send("ada", "Well?", kind="request")
        reply = await team.call("mail/wait", mailId=request)
        assert (reply["text"], reply["sender"], reply["replyTo"]) == (expected, "ada", request)
        await team.idle()
    assert (await team.error("mail/reply", mailId=request, text="x")).kind == "denied"


async def test_an_answer_that_takes_several_turns_still_comes_back(editor, cast):
    team = await Team.create(editor)
    for name in ("ada", "bob"):
        await team.spawn(name)
    held = Held("FROM BOB")

    def ada(request):
        if "FROM BOB" in request.text:
            return "FROM ADA"
        return "Waiting." if request.results else send("bob", kind="request")

    def lead(request):
        return "FROM LEAD" if "FROM ADA" in request.text else "Waiting."

    cast.play(lead=[send("ada"), lead, lead, lead], ada=ada, bob=held)
    request = await team.send("lead", "Find out", kind="request")
    await editor.until(lambda: len(events(editor, "turn.ended")) == 2)
    held.release()
    assert (await team.call("mail/wait", mailId=request))["text"] == "FROM LEAD"


async def test_a_teammate_leaves_when_it_agrees_to(editor, cast):
    team = await Team.create(editor)
    ada = await team.spawn("ada")
    cast.play(ada=["Ignoring it.", replying(approve=False), "No.", replying(approve=True)])
    for approved in (False, True):
        request = await team.send("ada", "", kind="shutdown")
        assert (await team.call("mail/wait", mailId=request))["approved"] is approved
        await team.idle()
    assert [child["agentId"] for child in await team.children(archived=True)] == [ada]
    assert (await team.error("mail/send", to="ada", text="x")).kind == "not_found"


async def test_mail_is_delivered_again_after_a_failure_but_not_for_ever(editor, cast):
    team = await Team.create(editor)
    await editor.prompt(team.id, "go")
    cast.play(ada=[HttpError(400), "Got it.", *[HttpError(400, "BROKEN")] * 3])
    await team.spawn("ada", prompt="FIRST")
    await team.idle()
    assert [request.text.count("FIRST") for request in cast.requests("ada")] == [1, 1]

    await team.send("ada", "SECOND")
    await team.idle()
    assert len(cast.requests("ada")) == 5 and "BROKEN" in last_words(cast.last("lead"))
    assert [one["text"] for one in await team.mail() if not one["delivered"]] == ["SECOND"]
    await team.send("ada", "THIRD")
    await team.idle()
    assert re.findall("SECOND|THIRD", cast.last("ada").text) == ["SECOND", "THIRD"]


async def test_two_agents_that_only_mail_each_other_stop_and_say_so(editor, cast):
    team = await Team.create(editor)
    for name, other in (("ada", "bob"), ("bob", "ada")):
        cast.play(**{name: lambda r, to=other: send(to) if "> " in last_words(r) else "Sent."})
        await team.spawn(name)
    await team.send("ada", "Start")
    await team.idle()
    assert sum(one["text"] == "ping" for one in await team.mail()) == 100
    assert "100 messages" in (await editor.event("notice", level="warning"))["message"]
    assert (
        "100 messages" in (await editor.event("turn.ended", status="limited"))["error"]["message"]
    )

    cast.play(ada=[send("user", "Again")], bob=[])
    await team.send("*", "Go on")
    await team.idle()
    assert "Again" in [one["text"] for one in await team.mail()]


async def test_bad_input_names_its_cause(editor, cast):
    team = await Team.create(editor, LEAD | {"team": {"profiles": ["code"], "max_members": 2}})
    await team.spawn("ada")
    for method, params, cause in [
        ("team/spawn", {"name": "Ada", "profile": "code"}, "taken"),
        ("team/spawn", {"name": "user", "profile": "code"}, "taken"),
        ("team/spawn", {"name": "bob", "profile": "ask"}, "Use one of: code"),
        ("team/spawn", {"name": "bob", "profile": "code", "prompt": "x" * 20_001}, "at most"),
        ("mail/send", {"to": "bob", "text": "x"}, "There are: lead, ada"),
        ("mail/send", {"to": "ada", "text": " "}, "empty"),
        ("mail/send", {"to": "lead", "text": "", "kind": "shutdown"}, "to a teammate"),
        ("mail/wait", {"mailId": "mail-0"}, "no request"),
    ]:
        assert cause in (await team.error(method, **params)).message
    await team.spawn("bob")
    assert "max_members" in (await team.error("team/spawn", name="c", profile="code")).message
    assert len(await team.children()) == 2 and not await team.mail()
    alone = await Team.create(editor, "code")
    assert "no `team`" in (await alone.error("team/spawn", name="a", profile="code")).message


async def test_undo_of_the_lead_covers_what_its_team_did_later(editor, cast, ws):
    editor.approve_all()
    team = await Team.create(editor)
    cast.play(lead=[spawn("ada", prompt="Write")], ada=[held := Held(write("a")), "ok", write("b")])
    await editor.prompt(team.id, "go")
    held.release()
    await team.idle()
    await team.send("ada", "One more")
    await team.idle()
    for name in "ba":
        assert (await team.call("agent/undo"))["changed"] == [name]


async def test_the_lead_merges_a_teammates_draft(editor, cast, ws):
    editor.approve_all()
    steps = itertools.chain([call("merge_draft", agent="Ada")], itertools.repeat("ok"))
    cast.play(ada=[write("a")])
    cast.play(
        lead=lambda request: (
            next(steps)
            if "Its draft changes a." in request.text
            else "Waiting."
            if request.results
            else spawn("ada", prompt="Write", draft=True)
        )
    )
    team = await Team.create(editor)
    await editor.prompt(team.id, "go")
    await team.idle()
    assert (ws / "a").exists() and events(editor, "approval.requested", tool="merge_draft")


async def test_unread_mail_is_bounded_and_arrives_in_portions(editor, cast, model):
    team = await Team.create(editor)
    cast.play(ada=[held := Held()])
    await team.spawn("ada", prompt="Work")
    await model.request(1)
    for number in range(200):
        await team.send("ada", f"n{number}")
    assert (await team.error("mail/send", to="ada", text="x")).kind == "too_large"
    held.release()
    await team.idle()
    heard = [re.findall(r"> n(\d+)", prompt) for prompt in cast.last("ada").prompts]
    assert max(map(len, heard)) == 50
    assert [int(number) for portion in heard for number in portion] == list(range(200))


async def test_run_says_that_endless_mail_hit_a_limit(user, cast, ws):
    config = write_profiles(ws.parent / "config", lead=LEAD)
    cast.play(lead=lambda r: send("ada") if r.results else spawn("ada"), ada="Yes.")
    run = await user.run("run", "--config", config, "--profile", "lead", "go", cwd=ws)
    assert run.returncode == 4 and "100 messages" in run.stderr
