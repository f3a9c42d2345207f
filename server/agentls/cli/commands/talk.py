"""`agentls talk`."""

from argparse import ArgumentParser, Namespace
from collections.abc import Callable
from contextlib import AsyncExitStack
from functools import partial

from agentls.cli.flags import add_connection_flags
from agentls.cli.session import Session, first_of
from agentls.cli.talk.call import Call
from agentls.cli.talk.devices import Devices
from agentls.cli.talk.recordings import check_target, read_wav, writing_wav
from agentls.cli.terminal.opening import open_keyboard
from agentls.cli.turn import flags
from agentls_client import Agent
from agentls_protocol.errors import AgentlsError

EPILOG = """\
--model names the live model here, such as openai:gpt-realtime. By default it is `live_model`.

keys:
  Space switches the microphone on and off, and q ends the conversation.

examples:
  agentls talk --profile code
  agentls talk --resume last --open-mic
  echo "What does this project do?" | agentls talk --text
  agentls talk --input question.wav --output answer.wav"""


def configure(parser: ArgumentParser) -> None:
    parser.description = "Talk with an agent by voice. The transcript goes to stdout."
    parser.epilog = EPILOG
    flags.add_recipe_flags(parser)
    flags.add_mode_flag(parser)
    add = parser.add_argument
    add("--resume", metavar="AGENT", help="talk with this agent, even while it works")
    add("--open-mic", action="store_true", help="begin with the microphone on; use headphones")
    add("--output", metavar="FILE.wav", help="write the agent's audio here, and play none")
    add("-y", "--yes", action="store_true", help="allow the ordinary asks")
    source = parser.add_mutually_exclusive_group().add_argument
    source("--text", action="store_true", help="take lines from stdin, and use no audio device")
    source("--input", metavar="FILE.wav", help="take this in the place of the microphone")
    source("--remote", action="store_true", help="for editors: take `on` and `off` from stdin")
    add_connection_flags(parser)
    parser.set_defaults(name=None, draft=False, quiet=False)


def run(args: Namespace) -> int:
    args.live_model, args.model = args.model, None  # Sub-agents keep their text model.
    if args.resume is not None and (args.policy or args.profile):
        raise _misuse("An agent keeps its policy and its profile. Leave those out with --resume.")
    recording = None if args.input is None else read_wav(args.input)
    if args.output is not None:
        check_target(args.output, args.input)
    microphone = not args.text and recording is None
    speakers = not args.text and args.output is None
    if args.open_mic and not microphone:
        raise _misuse("--open-mic is for the microphone, not for --text or --input.")
    devices = Devices(microphone=microphone, speakers=speakers) if microphone or speakers else None
    if microphone and not (args.remote or args.open_mic or open_keyboard()):
        raise _misuse("Push-to-talk needs a terminal. Use --open-mic, --text or --input.")
    return Session(args, owns_turns=not args.remote).run(partial(_talk, devices, recording))


async def _talk(devices: Devices | None, recording: bytes | None, session: Session) -> int:
    args, agent = session.args, await _agent(session)
    speakers = devices if args.output is None else None
    before = (await agent.info()).seq
    async with AsyncExitStack() as stack:
        try:
            talk = await stack.enter_async_context(
                agent.talk(args.live_model, paced=bool(speakers))
            )
        except AgentlsError as error:
            if args.resume is None and error.kind != "disconnected":
                await agent.delete()  # It is empty, and `last` would name it.
            raise
        play: Callable[[bytes | None], None] | None = None
        if speakers:
            stack.enter_context(speakers.playing())
            play = speakers.play
        elif args.output is not None:
            play = stack.enter_context(writing_wav(args.output))
        if not args.remote:
            session.err.say((f"agent {agent.id}, on {talk.model}", "dim"))
        call = Call(session, agent, talk)
        if args.text or recording:
            sending = call.send_recording(recording) if recording else call.send_lines()
        else:
            assert devices
            stack.enter_context(session.err.live())
            sending = call.send_microphone(devices)
        await first_of(call.converse(sending, play), call.follow(before), session.until_stopped())
        if speakers and recording:
            await speakers.played()
    return call.status


async def _agent(session: Session) -> Agent:
    args = session.args
    if args.resume is None:
        agent = await session.client.create(**await flags.recipe_from(session))
    else:
        agent = await session.agent(args.resume)
    if args.mode:
        await agent.set_mode(args.mode)
    return agent


def _misuse(message: str) -> AgentlsError:
    return AgentlsError("invalid_params", message)
