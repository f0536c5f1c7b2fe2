"""The messages between a host and its copies: a line of JSON each."""

import asyncio
import json
from typing import Any

import orjson

LONGEST_LINE_BYTES = 16 * 2**20
# Marks a line that only the slower library reads back as it was.
EXACT = b" "

Message = dict[str, Any]


def read_in_small_pieces(transport: asyncio.BaseTransport) -> None:
    """Asyncio's usual buffer is so large that each read maps, and then unmaps, new memory."""
    transport.max_size = 2**16  # type: ignore[attr-defined]


def to_line(message: Message) -> bytes:
    try:
        return orjson.dumps(message, option=orjson.OPT_APPEND_NEWLINE)
    except TypeError:
        # An agent's memory may hold a lone surrogate, or a number beyond 64 bits.
        return EXACT + json.dumps(message).encode() + b"\n"


def from_line(line: bytes) -> Message:
    message: Message = json.loads(line) if line.startswith(EXACT) else orjson.loads(line)
    return message
