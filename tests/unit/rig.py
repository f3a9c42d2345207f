"""One conversation on a real store and real files, with no daemon around it."""

import asyncio
import json
from dataclasses import dataclass, field

from agentls.config.loader import ConfigLoader
from agentls.config.locations import locate
from agentls.conversation.conversation import Conversation
from agentls.conversation.prompt import Prompt
from agentls.conversation.records import Spec, TurnRecord, new_id
from agentls.conversation.store import agents
from agentls.hooks.runner import Hooks
from agentls.masking.mask import Masks
from agentls.models.setup.keys import SavedKeys
from agentls.models.types import Call, Message, Reply
from agentls.policy.policy import Policy
from agentls.sandbox.sandbox import NoSandbox
from agentls.store.database import Database
from agentls.tools.catalog import builtin_tools
from agentls.tools.shell.jobs import Jobs
from agentls.turn.client import Hello
from agentls.turn.guides.gathering import Found
from agentls.turn.guides.guides import Guides
from agentls.turn.step import Reader, Step
from agentls.workspace.service import FileService
from agentls_protocol.agents import Options
from agentls_protocol.extensions import ClientHook, HookReply
from agentls_protocol.usage import Usage
from tests.support.user import clean_env

TOOLS = {tool.name: tool for tool in builtin_tools(Jobs())}


def said(text):
    return Prompt(Message("user", text), {})


def call(tool, /, **arguments):
    return Call(new_id("call"), tool, json.dumps(arguments))


def calling(*calls):
    return Message("assistant", "", calls=calls)


@dataclass
class Audience:
    events: list = field(default_factory=list)

    def publish(self, event):
        self.events.append(event)

    def approval_changed(self, approval, *, pending): ...

    def changed(self): ...


@dataclass
class ScriptedModel:
    replies: list
    requests: list = field(default_factory=list)
    name, family, small, context_window, has_price = "scripted", "other", False, None, True

    def estimate(self, request):
        return Usage(requests=1)

    async def ask(self, request, sink):
        self.requests.append(request)
        reply = self.replies.pop(0)
        if isinstance(reply, Exception):
            raise reply
        return Reply(
            Message("assistant", reply) if isinstance(reply, str) else reply, Usage(requests=1)
        )


class Rig:
    def __init__(self, folder):
        self.ws = folder / "ws"
        self.ws.mkdir()
        self.env = clean_env(folder / "home")
        self.locations = locate(self.env)
        self.db = Database(self.locations.state / "agents.db")
        self.files = FileService(self.locations)
        self.audience = Audience()

    async def start(self):
        await self.db.open()
        spec = Spec(
            name="code",
            created_at=0,
            roots=[self.ws.as_uri()],
            profile="code",
            profile_name="code",
            preset="workspace_only",
        )
        await self.db.write(agents.insert("agent", self.ws, None, spec))
        self.conversation = await self.load(self.audience)

    async def aclose(self):
        await self.files.aclose()
        await self.db.aclose()

    async def load(self, audience=None):
        """From the store alone, as another process would."""
        stored = await agents.read(self.db, "agent")
        conversation = Conversation(self.db, stored, audience or Audience())
        await conversation.open(check=False)
        return conversation

    async def begin(self, text="Go."):
        record = TurnRecord(turn_id=new_id("turn"), base=self.conversation.progress.head)
        await self.conversation.begin_turn(record, said(text), "scripted")
        return record

    def told(self):
        return [event["type"] for event in self.audience.events]

    async def step(self, model=None, hooks=None, **profile):
        """`hooks` has, by event, the fields of each reply in turn."""
        config = await asyncio.to_thread(ConfigLoader(self.locations, TOOLS).load, self.ws)
        profile = config.profile({"policy": "workspace_only", **profile}, [], None)
        conversation, settings, roots = self.conversation, config.settings, [self.ws]
        files = self.files.open(
            workspace=self.ws,
            roots=roots,
            agent_id="agent",
            turn_id=conversation.progress.turn_id,
            secrets=(),
            unconfined=False,
            draft=None,
        )
        policy = Policy([profile], config, files, NoSandbox("none", ""), settings.sandbox)
        offered = {name: tool for name, tool in TOOLS.items() if policy.offers(name, tool.kind)}
        replies = {event: list(each) for event, each in (hooks or {}).items()}

        async def run_hook(hook_call):
            waiting = replies[hook_call.event]
            return HookReply(**waiting.pop(0)) if waiting else HookReply()

        async def load_model(name, status):
            return model

        async def latest():
            return step

        callbacks = [ClientHook(event=event) for event in replies]
        step = Step(
            spec=conversation.spec,
            hello=Hello(self.ws, self.env, model="openai-chat:scripted"),
            config=config,
            profiles=[profile],
            options=Options(),
            limits=profile.limits,
            ancestors=(),
            policy=policy,
            files=files,
            mask=Masks(self.locations, SavedKeys(self.locations.state)).open(
                self.ws, roots, settings, self.env, conversation.warn
            ),
            hooks=[Hooks([], callbacks, run_hook, config, self.env, conversation.warn)],
            load_model=load_model,
            model=model,
            reader=Reader("openai-chat:scripted", small=False),
            tools=offered,
            listed_tools=[tool.spec for tool in offered.values()],
            withheld_tools={name: TOOLS[name] for name in TOOLS.keys() - offered.keys()},
            instructions=(),
            guides=Guides(),
            standing_guides=Found(),
            before_call=lambda access: None,
            after_call=lambda access: asyncio.sleep(0, []),
            latest=latest,
            switch_mode=conversation.switch_mode,
        )
        return step
