"""The messages between a host and its copies: a line of JSON each."""

import json
from typing import Any

import orjson

LONGEST_LINE_BYTES = 16 * 2**20
# Marks a line that only the slower library reads back as it was.
EXACT = b" "

Message = dict[str, Any]


def to_line(message: Message) -> bytes:
    try:
        return orjson.dumps(message, option=orjson.OPT_APPEND_NEWLINE)
    except TypeError:
        # An agent's memory may hold a lone surrogate, or a number beyond 64 bits.
        return EXACT + json.dumps(message).encode() + b"\n"


def from_line(line: bytes) -> Message:
    message: Message = json.loads(line) if line.startswith(EXACT) else orjson.loads(line)
    return message
