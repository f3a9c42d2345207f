"""Each provider's way to stream a reply, word an error and lay out a history.

A stream yields SSE events, seconds to pause, and the markers CHUNK and CUT.
"""

import itertools
import json

from .replies import Tokens

MODEL = "scripted"
SIGNATURE = "c2lnbmF0dXJl"
CHUNK = "a chunk of text was sent"
CUT = "a truncated stream ends here"
_SLOT = "<<chunk>>"
_serial = itertools.count(1)


def _deltas(template, answer):
    """Fill each chunk into a ready-made event: far cheaper than encoding each event."""
    before, after = template.split(json.dumps(_SLOT).encode())
    for index, chunk in enumerate(answer.text.chunks):
        if index and answer.text.delay:
            yield float(answer.text.delay)
        yield before + json.dumps(chunk).encode() + after
        yield CHUNK
    if not answer.calls:
        yield CUT


def _arguments(answer, index):
    """A call's arguments in two pieces, with the last call's cut between them."""
    arguments = answer.calls[index][1]
    text = arguments if isinstance(arguments, str) else json.dumps(arguments)
    yield text[: len(text) // 2]
    if index == len(answer.calls) - 1:
        yield CUT
    yield text[len(text) // 2 :]


def _text(content):
    if isinstance(content, list):
        return "\n".join(part["text"] for part in content if "text" in part)
    return content or ""


class Dialect:
    named_events = False

    def event(self, payload):
        name = f"event: {payload['type']}\n" if self.named_events else ""
        return f"{name}data: {json.dumps(payload, separators=(',', ':'))}\n\n".encode()

    def error(self, status, message):
        kind = "server_error" if status >= 500 else "invalid_request_error"
        return {"error": {"message": message, "type": kind, "param": None, "code": None}}


class Chat(Dialect):
    """OpenAI Chat Completions, with `reasoning_content` as compatible servers send it."""

    def stream(self, answer):
        head = {"id": f"chatcmpl-{next(_serial)}", "object": "chat.completion.chunk"}
        head |= {"created": 1_800_000_000, "model": MODEL}

        def event(delta, reason=None):
            choice = {"index": 0, "delta": delta, "finish_reason": reason}
            return self.event(head | {"choices": [choice]})

        yield event({"role": "assistant", "content": ""})
        if answer.reasoning:
            yield event({"reasoning_content": answer.reasoning})
        yield from _deltas(event({"content": _SLOT}), answer)
        for index, (name, _) in enumerate(answer.calls):
            call = {"index": index, "id": f"call_{next(_serial)}", "type": "function"}
            function = {"name": name}
            for piece in _arguments(answer, index):
                if piece is CUT:
                    yield CUT
                    continue
                yield event({"tool_calls": [call | {"function": function | {"arguments": piece}}]})
                call, function = {"index": index}, {}
        yield event({}, "length" if answer.cut_off else "tool_calls" if answer.calls else "stop")
        tokens = answer.usage or Tokens()
        usage = {
            "prompt_tokens": tokens.input,
            "completion_tokens": tokens.output,
            "total_tokens": tokens.input + tokens.output,
            "prompt_tokens_details": {"cached_tokens": tokens.cache_read},
        }
        yield self.event(head | {"choices": [], "usage": usage})
        yield b"data: [DONE]\n\n"

    def overflow(self, size, limit):
        message = (
            f"This model's maximum context length is {limit} tokens. "
            f"However, your messages resulted in {size} tokens."
        )
        error = self.error(400, message)
        error["error"]["code"] = "context_length_exceeded"
        return error

    def items(self, body):
        kinds = {"developer": "system", "tool": "result"}
        for message in body["messages"]:
            kind = kinds.get(message["role"], message["role"])
            yield kind, message.get("tool_call_id", ""), _text(message.get("content"))
            for call in message.get("tool_calls") or ():
                yield "call", call["id"], call["function"]["name"]

    def tools(self, body):
        return [tool["function"]["name"] for tool in body.get("tools", ())]


class Responses(Dialect):
    """OpenAI Responses."""

    named_events = True

    def stream(self, answer):
        def event(kind, **fields):
            return self.event({"type": f"response.{kind}", "sequence_number": 0, **fields})

        def added(item):
            output.append(item)
            return event("output_item.added", output_index=len(output) - 1, item=item)

        def at():
            return {"item_id": output[-1]["id"], "output_index": len(output) - 1}

        def done(**fields):
            output[-1] |= fields | {"status": "completed"}
            return event("output_item.done", output_index=len(output) - 1, item=output[-1])

        output = []
        response = {"id": f"resp_{next(_serial)}", "object": "response", "model": MODEL}
        response |= {"created_at": 1_800_000_000, "status": "in_progress", "output": output}
        yield event("created", response=response)
        if answer.reasoning:
            part = {"type": "summary_text", "text": answer.reasoning}
            yield added({"type": "reasoning", "id": f"rs_{next(_serial)}", "summary": []})
            place = at() | {"summary_index": 0}
            yield event("reasoning_summary_part.added", **place, part=part | {"text": ""})
            yield event("reasoning_summary_text.delta", **place, delta=answer.reasoning)
            yield done(summary=[part], encrypted_content=SIGNATURE)
        if answer.text.chunks or not answer.calls:
            part = {"type": "output_text", "text": answer.text.whole, "annotations": []}
            item = {"type": "message", "id": f"msg_{next(_serial)}", "role": "assistant"}
            yield added(item | {"content": [], "status": "in_progress"})
            place = at() | {"content_index": 0}
            yield event("content_part.added", **place, part=part | {"text": ""})
            yield from _deltas(event("output_text.delta", **place, delta=_SLOT), answer)
            yield event("output_text.done", **place, text=part["text"])
            yield event("content_part.done", **place, part=part)
            yield done(content=[part])
        for index, (name, _) in enumerate(answer.calls):
            ids = {"id": f"fc_{next(_serial)}", "call_id": f"call_{next(_serial)}"}
            yield added({"type": "function_call", **ids, "name": name, "arguments": ""})
            arguments = ""
            for piece in _arguments(answer, index):
                if piece is CUT:
                    yield CUT
                    continue
                arguments += piece
                yield event("function_call_arguments.delta", **at(), delta=piece)
            yield event("function_call_arguments.done", **at(), arguments=arguments)
            yield done(arguments=arguments)
        tokens = answer.usage or Tokens()
        response["usage"] = {
            "input_tokens": tokens.input,
            "output_tokens": tokens.output,
            "total_tokens": tokens.input + tokens.output,
            "input_tokens_details": {"cached_tokens": tokens.cache_read},
            "output_tokens_details": {"reasoning_tokens": 0},
        }
        response["status"] = "incomplete" if answer.cut_off else "completed"
        if answer.cut_off:
            response["incomplete_details"] = {"reason": "max_output_tokens"}
        yield event(response["status"], response=response)

    def overflow(self, size, limit):
        error = self.error(400, "Your input exceeds the context window of this model.")
        error["error"]["code"] = "context_length_exceeded"
        return error

    def items(self, body):
        if body.get("instructions"):
            yield "system", "", body["instructions"]
        for item in body["input"]:
            if item.get("type") == "function_call":
                yield "call", item["call_id"], item["name"]
            elif item.get("type") == "function_call_output":
                yield "result", item["call_id"], _text(item["output"])
            elif "role" in item:
                yield item["role"].replace("developer", "system"), "", _text(item["content"])

    def tools(self, body):
        return [tool.get("name", tool["type"]) for tool in body.get("tools", ())]


class Anthropic(Dialect):
    """Anthropic Messages."""

    named_events = True

    def stream(self, answer):
        def event(kind, **fields):
            return self.event({"type": kind, **fields})

        def start(**block):
            return event("content_block_start", index=index, content_block=block)

        def delta(**fields):
            return event("content_block_delta", index=index, delta=fields)

        tokens = answer.usage or Tokens()
        usage = {
            "input_tokens": tokens.input - tokens.cache_read - tokens.cache_write,
            "output_tokens": 1,
            "cache_read_input_tokens": tokens.cache_read,
            "cache_creation_input_tokens": tokens.cache_write,
        }
        message = {"id": f"msg_{next(_serial)}", "type": "message", "role": "assistant"}
        message |= {"model": MODEL, "content": [], "stop_reason": None, "usage": usage}
        yield event("message_start", message=message)
        yield event("ping")
        index = 0
        if answer.reasoning:
            yield start(type="thinking", thinking="", signature="")
            yield delta(type="thinking_delta", thinking=answer.reasoning)
            yield delta(type="signature_delta", signature=SIGNATURE)
            yield event("content_block_stop", index=index)
            index += 1
        if answer.text.chunks or not answer.calls:
            yield start(type="text", text="")
            yield from _deltas(delta(type="text_delta", text=_SLOT), answer)
            yield event("content_block_stop", index=index)
            index += 1
        for number, (name, _) in enumerate(answer.calls):
            yield start(type="tool_use", id=f"toolu_{next(_serial)}", name=name, input={})
            for piece in _arguments(answer, number):
                yield CUT if piece is CUT else delta(type="input_json_delta", partial_json=piece)
            yield event("content_block_stop", index=index)
            index += 1
        reason = "max_tokens" if answer.cut_off else "tool_use" if answer.calls else "end_turn"
        usage = {"output_tokens": tokens.output}
        yield event("message_delta", delta={"stop_reason": reason}, usage=usage)
        yield event("message_stop")

    def error(self, status, message):
        kinds = {401: "authentication", 403: "permission", 404: "not_found", 429: "rate_limit"}
        kinds |= {500: "api", 529: "overloaded"}
        kind = f"{kinds.get(status, 'invalid_request')}_error"
        return {"type": "error", "error": {"type": kind, "message": message}}

    def overflow(self, size, limit):
        return self.error(400, f"prompt is too long: {size} tokens > {limit} maximum")

    def items(self, body):
        if body.get("system"):
            yield "system", "", _text(body["system"])
        for message in body["messages"]:
            content = message["content"]
            for block in [{"text": content}] if isinstance(content, str) else content:
                if block.get("type") == "tool_use":
                    yield "call", block["id"], block["name"]
                elif block.get("type") == "tool_result":
                    yield "result", block["tool_use_id"], _text(block.get("content"))
                elif "text" in block:
                    yield message["role"], "", block["text"]

    def tools(self, body):
        return [tool["name"] for tool in body.get("tools", ())]


class Gemini(Dialect):
    """Gemini's streamGenerateContent, with an API key or on Vertex."""

    def stream(self, answer):
        def event(part, **fields):
            candidate = {"content": {"role": "model", "parts": [part]}, **fields}
            return {"candidates": [candidate], "modelVersion": MODEL}

        signature = {"thoughtSignature": SIGNATURE} if answer.reasoning else {}
        if answer.reasoning:
            yield self.event(event({"text": answer.reasoning, "thought": True}))
        yield from _deltas(self.event(event({"text": _SLOT})), answer)
        for name, arguments in answer.calls:
            yield self.event(event({"functionCall": {"name": name, "args": arguments}} | signature))
            signature = {}
        yield CUT
        tokens = answer.usage or Tokens()
        usage = {
            "promptTokenCount": tokens.input,
            "candidatesTokenCount": tokens.output,
            "cachedContentTokenCount": tokens.cache_read,
            "totalTokenCount": tokens.input + tokens.output,
        }
        reason = "MAX_TOKENS" if answer.cut_off else "STOP"
        last = event({"text": ""} | signature, finishReason=reason)
        yield self.event(last | {"usageMetadata": usage})

    def error(self, status, message):
        names = {401: "UNAUTHENTICATED", 403: "PERMISSION_DENIED", 404: "NOT_FOUND"}
        names |= {429: "RESOURCE_EXHAUSTED", 408: "DEADLINE_EXCEEDED", 503: "UNAVAILABLE"}
        name = names.get(status, "INTERNAL" if status >= 500 else "INVALID_ARGUMENT")
        return {"error": {"code": status, "message": message, "status": name}}

    def overflow(self, size, limit):
        message = f"The input token count ({size}) exceeds the maximum number of tokens allowed"
        return self.error(400, f"{message} ({limit}).")

    def items(self, body):
        if body.get("systemInstruction"):
            yield "system", "", _text(body["systemInstruction"]["parts"])
        for content in body["contents"]:
            for part in content["parts"]:
                if call := part.get("functionCall"):
                    yield "call", call["name"], call["name"]
                elif result := part.get("functionResponse"):
                    yield "result", result["name"], "\n".join(map(str, result["response"].values()))
                elif "text" in part and not part.get("thought"):
                    yield content["role"].replace("model", "assistant"), "", part["text"]

    def tools(self, body):
        groups = (tool.get("functionDeclarations", ()) for tool in body.get("tools", ()))
        return [function["name"] for group in groups for function in group]


def dialect_of(path):
    endings = {
        "/chat/completions": Chat,
        "/responses": Responses,
        "/messages": Anthropic,
        ":streamGenerateContent": Gemini,
    }
    return next((kind() for ending, kind in endings.items() if path.endswith(ending)), None)
