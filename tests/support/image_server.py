"""An image model's replies, as OpenAI and Gemini send them, for a `Site`."""

import base64
import io
import json

from PIL import Image


def picture(colour="red", kind="PNG", size=(64, 48)):
    file = io.BytesIO()
    Image.new("RGB", size, colour).save(file, kind)
    return file.getvalue()


def as_json(body, status=200):
    return status, {"content-type": "application/json"}, json.dumps(body)


def openai_reply(data):
    details = {"text_tokens": 10, "image_tokens": 0}
    usage = {"input_tokens": 10, "output_tokens": 1000, "total_tokens": 1010}
    images = [{"b64_json": base64.b64encode(data).decode()}]
    usage |= {"input_tokens_details": details}
    return as_json({"created": 1, "data": images, "usage": usage})


def gemini_reply(data):
    part = {"inlineData": {"mimeType": "image/jpeg", "data": base64.b64encode(data).decode()}}
    candidate = {"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}
    usage = {
        "promptTokenCount": 10,
        "candidatesTokenCount": 1290,
        "candidatesTokensDetails": [{"modality": "IMAGE", "tokenCount": 1290}],
    }
    return as_json({"candidates": [candidate], "usageMetadata": usage})


def use_painter(user, site, data, price="{input: 0, output: 100}"):
    """Makes `painter` the user's image model. At this price, a picture costs ten cents."""
    for action in ("generations", "edits"):
        site.pages[f"/v1/images/{action}"] = openai_reply(data)
    user.write_config(
        "config.yaml",
        "image_model: painter\nmodels:\n"
        f"  painter: {{model: 'openai:gpt-image-1', base_url: '{site.url}/v1', price: {price}}}\n"
        "  'openai-chat:scripted': {price: {input: 0, output: 0}}\n",
    )
