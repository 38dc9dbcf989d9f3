"""The models that real providers need, as an OpenAI-style server. They exercise plumbing, not quality."""

import base64
import json
import math
import re
import struct
import zlib

from tests.providers.loopback import Loopback, route

DIMENSIONS = 384
ANSWER = "The user is fond of tea."
_USAGE = {"prompt_tokens": 1, "completion_tokens": 1, "total_tokens": 2}


def embed(text):
    """Texts are near each other when they share words or Han characters."""
    vector = [0.001] * DIMENSIONS
    for word in re.findall(r"[a-z0-9]+|\w", text.lower()):
        vector[zlib.crc32(word.encode()) % DIMENSIONS] += 1
    length = math.hypot(*vector)
    return [value / length for value in vector]


def _reply(request):
    """Hindsight's reflect asks for each step as JSON: the arguments of a call, or which call is next."""
    asked = str(request["messages"][-1]["content"])
    if '{"call":' in asked:
        return json.dumps({"call": {"name": "done", "arguments": {"answer": ANSWER}}})
    return json.dumps({"query": "tea", "answer": ANSWER}) if "response_format" in request else ANSWER


class Models(Loopback):
    @route("POST", "/v1/embeddings")
    def embeddings(self, call):
        given = call.body["input"]
        vectors = [embed(text) for text in ([given] if isinstance(given, str) else given)]
        if call.body.get("encoding_format") == "base64":
            vectors = [base64.b64encode(struct.pack(f"{DIMENSIONS}f", *v)).decode() for v in vectors]
        data = [{"object": "embedding", "index": i, "embedding": v} for i, v in enumerate(vectors)]
        return {"object": "list", "model": call.body["model"], "data": data, "usage": _USAGE}

    @route("POST", "/v1/chat/completions")
    def chat(self, call):
        choice = {
            "index": 0,
            "finish_reason": "stop",
            "message": {"role": "assistant", "content": _reply(call.body)},
        }
        reply = {"id": "1", "object": "chat.completion", "created": 0, "model": call.body["model"]}
        return {**reply, "choices": [choice], "usage": _USAGE}
