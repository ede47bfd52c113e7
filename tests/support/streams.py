"""Streamed answers for the stand-in chat server, in each wire format, as the providers' documentation gives them."""

import json
import struct
from base64 import b64encode
from zlib import crc32

from tests.support.chat_server import Fail


def sse(events):
    """Anthropic's API and the Responses API name each event."""
    lines = [f"event: {each.get('type')}\n" * ("type" in each) + f"data: {json.dumps(each)}\n\n" for each in events]
    return Fail(200, (": keep-alive\n\n" + "".join(lines)).encode(), {"content-type": "text/event-stream"})


def aws_frames(events):
    """Bedrock's binary event stream."""
    fields = {":event-type": "chunk", ":content-type": "application/json", ":message-type": "event"}
    headers = b"".join(
        bytes([len(name)]) + name.encode() + struct.pack(">BH", 7, len(value)) + value.encode()
        for name, value in fields.items()
    )
    frames = b""
    for event in events:
        payload = json.dumps({"bytes": b64encode(json.dumps(event).encode()).decode()}).encode()
        prelude = struct.pack(">II", 16 + len(headers) + len(payload), len(headers))
        frame = prelude + struct.pack(">I", crc32(prelude)) + headers + payload
        frames += frame + struct.pack(">I", crc32(frame))
    return Fail(200, frames, {"content-type": "application/vnd.amazon.eventstream"})


def chat_events(*deltas, finish="stop", usage=None, **fields):
    """A delta that is a string is a piece of the text. Azure's first event has no choice."""
    pieces = [{"content": each} if isinstance(each, str) else each for each in deltas]
    return [
        {"choices": [], "prompt_filter_results": []},
        *({"choices": [{"index": 0, "delta": piece, "finish_reason": None}], **fields} for piece in pieces),
        {"choices": [{"index": 0, "delta": {}, "finish_reason": finish}]},
        {"choices": [], "usage": {"prompt_tokens": 100, "completion_tokens": 10} | (usage or {})},
    ]


def message_events(*blocks, finish="end_turn", usage=None, **ending):
    """A block that is a string is text, which comes a character at a time. Any other is its start and its deltas."""
    counts = {"input_tokens": 100, "output_tokens": 1, "cache_read_input_tokens": None} | (usage or {})
    events = [{"type": "message_start", "message": {"content": [], "stop_reason": None, "usage": counts}}]
    for index, block in enumerate(blocks):
        if isinstance(block, str):
            block = [{"type": "text", "text": ""}, *({"type": "text_delta", "text": each} for each in block)]
        events.append({"type": "content_block_start", "index": index, "content_block": block[0]})
        events += [{"type": "content_block_delta", "index": index, "delta": delta} for delta in block[1:]]
        events += [{"type": "content_block_stop", "index": index}, {"type": "ping"}]
    end = {"type": "message_delta", "delta": {"stop_reason": finish, **ending}, "usage": {"output_tokens": 10}}
    return [*events, end, {"type": "message_stop"}]


def response_events(*items, status="completed", **fields):
    """An item that is a string is a message with that text."""
    output = [
        {"type": "message", "content": [{"type": "output_text", "text": each}]} if isinstance(each, str) else each
        for each in items
    ]
    whole = {"status": status, "output": output, "usage": {"input_tokens": 100, "output_tokens": 10}} | fields
    return [
        {"type": "response.created", "response": {"status": "in_progress", "output": []}},
        {"type": "response.output_text.delta", "delta": "H"},
        {"type": f"response.{status}", "response": whole},
    ]
