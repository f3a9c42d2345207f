"""Gemini Live. Google's SDK speaks only TLS."""

import base64
import json
import ssl
import subprocess

from .server import KEY, LiveServer, Session

_USAGE = {
    "promptTokenCount": 20,
    "responseTokenCount": 10,
    "totalTokenCount": 30,
    "promptTokensDetails": [{"modality": "TEXT", "tokenCount": 20}],
    "responseTokensDetails": [{"modality": "AUDIO", "tokenCount": 10}],
}


def _field(message, snake):
    """The SDK spells some names one way and some the other, and the service takes both."""
    first, *rest = snake.split("_")
    return message.get(snake) or message.get(first + "".join(map(str.title, rest)))


class GeminiSession(Session):
    input_rate = 16_000

    async def content(self, **fields):
        await self.send({"serverContent": fields})

    async def greet(self):
        setup = json.loads(await self.socket.recv())["setup"]
        if self.socket.request.headers.get("x-goog-api-key") != KEY:
            await self.socket.close(1007, "API key not valid. Please pass a valid API key.")
        self.instructions = setup["systemInstruction"]["parts"][0]["text"]
        groups = setup.get("tools", [])
        self.tools = [tool["name"] for group in groups for tool in group["functionDeclarations"]]
        self.calls = set()
        await self.send({"setupComplete": {}})

    async def receive(self, message):
        if realtime := _field(message, "realtime_input"):
            assert _field(realtime["audio"], "mime_type") == "audio/pcm;rate=16000"
            await self.hear(base64.urlsafe_b64decode(realtime["audio"]["data"]))
        elif content := _field(message, "client_content"):
            await self.speech_started()
            for turn in content["turns"]:
                role = "assistant" if turn["role"] == "model" else "user"
                self.history += [(role, part["text"]) for part in turn["parts"]]
            if _field(content, "turn_complete"):
                await self.respond()
        else:
            for result in _field(_field(message, "tool_response"), "function_responses"):
                self.calls.remove(result["id"])
                self.history.append(("result", result["response"]["output"]))
            if not self.calls:
                await self.respond()

    async def speech_started(self):
        if self.calls:
            await self.send({"toolCallCancellation": {"ids": sorted(self.calls)}})
        if self.calls or self.responding:
            self.calls = set()
            await self.end_response(interrupted=True)

    async def speech_stopped(self, words):
        middle = len(words) // 2
        for piece in (words[:middle], words[middle:]):
            await self.content(inputTranscription={"text": piece})
        await self.respond()

    async def call(self, call_id, use):
        self.calls.add(call_id)
        self.history.append(("call", use.tool))
        call = {"name": use.tool, "args": use.arguments, "id": call_id}
        await self.send({"toolCall": {"functionCalls": [call]}})

    async def say(self, text):
        await self.content(outputTranscription={"text": text})

    async def send_audio(self, audio):
        blob = {"mimeType": "audio/pcm;rate=24000", "data": base64.b64encode(audio).decode()}
        await self.content(modelTurn={"parts": [{"inlineData": blob}]})

    async def end_response(self, *, interrupted):
        self.responding = False
        await self.content(**{"interrupted" if interrupted else "generationComplete": True})
        await self.send({"serverContent": {"turnComplete": True}, "usageMetadata": _USAGE})

    async def expire(self):
        await self.send({"goAway": {"timeLeft": "50s"}})


class GeminiServer(LiveServer):
    model = "google:gemini-2.5-flash-native-audio-latest"
    session_type = GeminiSession

    def options(self):
        self.certificate, key = self.folder / "live.pem", self.folder / "live.key"
        make = (
            "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2 "
            "-subj /CN=127.0.0.1 -addext subjectAltName=IP:127.0.0.1"
        )
        files = ["-keyout", key, "-out", self.certificate]
        subprocess.run([*make.split(), *files], check=True, capture_output=True)
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(self.certificate, key)
        return {"ssl": context}

    @property
    def env(self):
        return {
            "GOOGLE_GEMINI_BASE_URL": f"https://127.0.0.1:{self.port}",
            "GEMINI_API_KEY": KEY,
            "SSL_CERT_FILE": str(self.certificate),
        }
