"""What a worker asks of a gateway, which passes it on as it is to `pokeladder connect`.

A call is one JSON object, whose `type` is hello, ready, decide or end. Its `message` is protocol
1's, and its `feed` holds the steps from `start` on. The reply is protocol 1's, or a `failure`.
`connect` may be of another release than the site, so a change here needs a new SUBPROTOCOL.
"""

import json
from dataclasses import asdict
from typing import Any, get_args

from pokeladder.battle.play.agent import RESIGNED, AgentFault, Answer, Cause, GaveUp, Unreachable
from pokeladder.battle.rules.sets import SetScore
from pokeladder.battle.view.feed import Feed, Step
from pokeladder.bots.remote.protocol import clean_text, json_object, parse_usage

SUBPROTOCOL = "pokeladder.1"
# For a client to ask for the next game of its match.
BETWEEN_GAMES_SECONDS = 20
LONGEST_FAILURE = 1000
# How such a failure begins.
AWAY = '{"failure": "away"'
# From the gateway, in place of the seconds that the agent took.
NOBODY = b"nobody"

Call = dict[str, Any]


def ready_seconds(deadline: float) -> float:
    """Enough to find a client, and for that to answer the first request again."""
    return BETWEEN_GAMES_SECONDS + max(deadline, 5) + 15


def dump_feed(feed: Feed, start: int = 0) -> dict[str, Any]:
    steps = [[s.lines, s.request, s.asks, s.refusal] for s in feed.steps[start:]]
    return {
        "head": [feed.game_id, feed.format, feed.side, feed.team],
        "engine": feed.engine,
        "set": feed.set and asdict(feed.set),
        "start": start,
        "steps": steps,
    }


def load_feed(dumped: dict[str, Any], earlier: Feed | None = None) -> Feed:
    game_id, format_id, side, team = dumped["head"]
    kept = earlier.steps[: dumped["start"]] if earlier else []
    steps = kept + [Step(*step) for step in dumped["steps"]]
    score = SetScore(**dumped["set"]) if dumped.get("set") else None
    return Feed(game_id, format_id, side, team, steps, dumped["engine"], score)


def key_of(call: Call) -> tuple[str, str]:
    """The set or single game, and the side, that a ready or a decide is about."""
    return (call["feed"].get("set") or {"id": call["game_id"]})["id"], call["side"]


def dump_answer(answer: Answer) -> str:
    reply = {name: getattr(answer, name) for name in ("action", "thought", "weights", "say")}
    reply["usage"] = answer.usage and asdict(answer.usage)
    return json.dumps(reply | ({"memory": answer.memory} if answer.sets_memory else {}))


def dump_failure(error: AgentFault | Unreachable | GaveUp) -> str:
    if isinstance(error, GaveUp):
        return json.dumps({"failure": RESIGNED})
    kind = error.cause if isinstance(error, AgentFault) else "away"
    is_final = isinstance(error, AgentFault) and error.final
    usage = error.usage and asdict(error.usage)
    return json.dumps({"failure": kind, "why": str(error), "final": is_final, "usage": usage})


def raise_any_failure(body: bytes) -> None:
    """The body may be a stranger's."""
    reply = json_object(body)
    if (kind := reply.get("failure")) is None:
        return
    if kind == RESIGNED:
        raise GaveUp(RESIGNED)
    why, usage = clean_text(str(reply.get("why")), LONGEST_FAILURE), parse_usage(reply.get("usage"))
    if kind in get_args(Cause):
        raise AgentFault(kind, why, usage, final=bool(reply.get("final")))
    error = Unreachable(why)
    error.usage = usage
    raise error
