"""A model provider on loopback, and the replies that real ones give."""

import json
import re

from pokeladder.bots.models.spec import parse_spec
from tests.support.cast import Raw, Server

KEY = "sk-test-7Hq2LmZx9Vb4Rt6Yw8Kd"


def completion(content, finish="stop", **changes):
    choice = {"message": {"role": "assistant", "content": content}, "finish_reason": finish}
    usage = {"prompt_tokens": 1000, "completion_tokens": 100, "total_tokens": 1100}
    return {"model": "gpt-4o-mini-2024-07-18", "choices": [choice], "usage": usage} | changes


def failure(status, message="", headers=None, **fields):
    body = json.dumps({"error": {"message": message, **fields}}).encode()
    return Raw(body, status, headers or {})


def prompt(request):
    return request["messages"][-1]["content"]


def sensible(request, **changes):
    """The first option for the first question, the second for the next, and so on."""
    keys = re.findall(r'"(\w+)": "<label>"', prompt(request))
    answer = {"thought": "Because."}
    for place, key in enumerate(keys):
        letter = {"slot2": "B"}.get(key, "P" if key.startswith("pick") else "A")
        answer[key] = f"{letter}{place + 1}"
    turn = re.match(r"Turn \d+|", prompt(request))[0]
    return completion(json.dumps(answer | {"notes": f"Seen at {turn}"}), **changes)


class Provider(Server):
    """`decide` answers its POSTs, and `hello` its list of models."""

    def __init__(self, decide=sensible, hello=None):
        super().__init__(decide, hello)
        self.paths = []

    @property
    def calls(self):
        return [message for message in self.messages if message]

    def kind_of(self, message, path):
        self.paths.append(path)
        return "decide" if message else "hello"

    def spec(self, **settings):
        return parse_spec({"base_url": f"{self.url}v1", "model": "gpt-4o-mini"} | settings)
