"""Agent protocol 1: the messages that we send, and the checks on what comes back."""

import json
import re
from collections.abc import Collection
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from typing import Annotated, Any, Literal
from zlib import crc32

from pydantic import BaseModel, ConfigDict, Field, TypeAdapter, ValidationError, create_model

from pokeladder.battle.base.usage import Usage
from pokeladder.battle.play.agent import AgentFault, Answer, Ending
from pokeladder.battle.rules.sets import SetScore
from pokeladder.battle.rules.talk import LONGEST_MESSAGE, Talk
from pokeladder.battle.showdown.actions import Action, Phase
from pokeladder.battle.view.observation import Observation, TypeChart
from pokeladder.battle.view.state import State

PROTOCOL = 1
LONGEST_REPLY_BYTES = 256 * 1024
LONGEST_MEMORY_BYTES = 32 * 1024
DEEPEST_MEMORY = 32
LONGEST_THOUGHT = 4000
LONGEST_MODEL_NAME = 100
LONGEST_VERSION = 64
DEFAULT_GAMES_AT_ONCE = 4
MOST_GAMES_AT_ONCE = 500

# PostgreSQL refuses NUL, no codec takes a lone surrogate, and terminals obey escape codes.
UNSTORABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]")

STATE = TypeAdapter(State)
ACTIONS = TypeAdapter(list[Action])
TALK = TypeAdapter(Talk)
SET = TypeAdapter(SetScore)
_ENDING = TypeAdapter(Ending)
# Each is the observation's attribute of that name.
_DECIDE_FIELDS: dict[str, Any] = {
    "game_id": str,
    "decision_id": str,
    "format": str,
    "engine": str,
    "side": str,
    "turn": int,
    "phase": Phase,
    "deadline_ms": int,
    "bank_ms": int | None,
    "actions": list[Action],
    "state": State,
    "type_chart": TypeChart,
    "text": str,
    "log": list[str],
    "request": dict[str, Any],
    "memory": Any,
    "error": str | None,
    "talk": Talk,
    "set": SetScore,
}
# For those that are not JSON already.
_ADAPTERS: dict[str, Any] = {"actions": ACTIONS, "state": STATE, "talk": TALK, "set": SET}

# Bounded so that no run of answers can overflow a total.
MOST_TOKENS_A_CALL = 100_000_000
MOST_DOLLARS_A_CALL = 1000
Tokens = Annotated[float, Field(ge=0, le=MOST_TOKENS_A_CALL, multiple_of=1)]
Dollars = Annotated[float, Field(ge=0, le=MOST_DOLLARS_A_CALL)]
Weight = Annotated[float, Field(ge=0)]


class _Strict(BaseModel):
    model_config = ConfigDict(strict=True, allow_inf_nan=False)


class _Usage(_Strict):
    input_tokens: Tokens | None = None
    output_tokens: Tokens | None = None
    cached_tokens: Tokens | None = None
    reasoning_tokens: Tokens | None = None
    cost_usd: Dollars | None = None


_WEIGHTS = TypeAdapter(dict[str, Weight], config=_Strict.model_config)


@dataclass(frozen=True, slots=True)
class Hello:
    version: str | None = None
    omit: frozenset[str] = frozenset()
    proof: str | None = None
    # As it was sent: not yet judged, and with its nicknames.
    team: str | None = field(default=None, repr=False)


def schemas() -> dict[str, dict[str, Any]]:
    """By name, the JSON Schemas that docs/ publishes."""
    decide = create_model(
        "Decide",
        __doc__="Any field that the agent's hello listed in `omit` is left out.",
        protocol=Literal[1],
        type=Literal["decide"],
        **{name: (kind, None) for name, kind in _DECIDE_FIELDS.items()},  # type: ignore[call-overload]
    )
    usage = create_model("Usage", __base__=_Usage, model=(str | None, None))
    answer = create_model(
        "Answer",
        __config__=ConfigDict(
            json_schema_extra={"anyOf": [{"required": ["action"]}, {"required": ["say"]}]}
        ),
        action=(str, Field("", description="The id of one of the request's actions.")),
        say=(str | None, Field(None, description="For the partner, when `talk.can_say`.")),
        thought=(str | None, None),
        weights=(dict[str, Weight] | None, None),
        memory=(Any, None),
        usage=(usage | None, None),
    )
    return {
        "state": STATE.json_schema(),
        "decide": decide.model_json_schema(),
        "answer": answer.model_json_schema(),
    }


def hello_message(format_id: str | None) -> dict[str, object]:
    return {"protocol": PROTOCOL, "type": "hello"} | ({"format": format_id} if format_id else {})


def decide_message(observation: Observation, omit: Collection[str] = ()) -> dict[str, object]:
    omit = {*omit, *(name for name in ("talk", "set") if not getattr(observation, name))}
    omit = {*omit, "type_chart"} if "state" in omit else omit
    fields = {name: getattr(observation, name) for name in _DECIDE_FIELDS if name not in omit}
    for name in _ADAPTERS.keys() & fields:
        fields[name] = _ADAPTERS[name].dump_python(fields[name], mode="json")
    return {"protocol": PROTOCOL, "type": "decide", **fields}


def end_message(ending: Ending) -> dict[str, object]:
    fields = {name: value for name, value in asdict(ending).items() if name != "set" or value}
    return {"protocol": PROTOCOL, "type": "end", **fields}


def parse_ending(message: dict[str, Any]) -> Ending:
    """From what `end_message` made of it."""
    return _ENDING.validate_python(message)


def clean_text(text: str, longest: int) -> str:
    """A stranger's text, made safe to store and to print."""
    cut = text if len(text) <= longest else text[: longest - 1] + "…"
    return UNSTORABLE.sub("\ufffd", cut.replace("\r\n", "\n"))


def parse_hello(body: bytes) -> Hello:
    """Any body is a healthy one: what cannot be read is ignored."""
    try:
        reply = json_object(body)
    except AgentFault:
        return Hello()
    version, omit, proof = reply.get("version"), reply.get("omit"), reply.get("proof")
    names = omit if isinstance(omit, list) else []
    # What is not text is judged as JSON sets, so that its owner hears of any mistake.
    team = "" if (team := reply.get("team")) is None else team
    return Hello(
        _version(str(version)) if isinstance(version, str | int | float) else None,
        frozenset(name for name in _DECIDE_FIELDS if name in names),
        proof.strip() if isinstance(proof, str) else None,
        (team if isinstance(team, str) else json.dumps(team)).strip() or None,
    )


def _version(stated: str) -> str | None:
    version = clean_text(" ".join(stated.split()), len(stated))
    if len(version) > LONGEST_VERSION:
        # Shortened with a checksum, since two versions that differ late must not become one.
        return f"{version[: LONGEST_VERSION - 9]}~{crc32(version.encode()):08x}"
    return version or None


def marked_version(version: str, mark: str) -> str:
    return _version(f"{version}+{mark}" if version else mark) or ""


def parse_answer(body: bytes, legal: Collection[str], may_talk: bool = False) -> Answer:
    reply = json_object(body)
    # Read first: an answer that is refused has still been paid for.
    usage = parse_usage(reply.get("usage"))
    try:
        action, thought = reply.get("action"), reply.get("thought")
        say = _say(reply.get("say"), may_talk)
        action = "" if say and action is None else action
        if not isinstance(action, str):
            raise _malformed('The reply needs "action": the id of one of "actions", as a string.')
        if not isinstance(thought, str | None):
            raise _malformed('"thought" must be a string.')
        return Answer(
            clean_text(action, 200),
            clean_text(thought, LONGEST_THOUGHT) if thought else None,
            _weights(reply.get("weights"), legal),
            usage,
            _memory(reply.get("memory")),
            sets_memory="memory" in reply,
            say=say,
        )
    except AgentFault as fault:
        fault.usage = usage
        raise


def _say(stated: object, may_talk: bool) -> str | None:
    """Outside 2v2 it is a field that we do not know."""
    if not may_talk or stated is None:
        return None
    if not isinstance(stated, str):
        raise _malformed('"say" must be a string.')
    return clean_text(stated.strip(), LONGEST_MESSAGE) or None


def json_object(body: bytes) -> dict[str, Any]:
    try:
        reply = json.loads(body)
    except RecursionError:
        raise _malformed("The reply is nested too deeply to read.") from None
    except ValueError:
        found = f"begins {body[:60].decode(errors='replace')!r}" if body else "is empty"
        raise _malformed(f"The reply is not JSON: it {found}.") from None
    if not isinstance(reply, dict):
        raise _malformed('The reply must be a JSON object, such as {"action": "move 1"}.')
    return reply


def parse_usage(stated: object) -> Usage | None:
    if stated is None:
        return None
    if not isinstance(stated, dict) or not isinstance(stated.get("model"), str | None):
        raise _malformed('"usage" must be an object, and its "model" a string.')
    try:
        usage = _Usage.model_validate({name: stated.get(name) for name in _Usage.model_fields})
    except ValidationError as error:
        problem = error.errors()[0]
        raise _malformed(f'"usage.{problem["loc"][0]}" is wrong: {problem["msg"]}.') from None
    counts = (usage.input_tokens, usage.output_tokens, usage.cached_tokens, usage.reasoning_tokens)
    fresh, output, cached, reasoning = (None if n is None else int(n) for n in counts)
    model = clean_text(stated["model"], LONGEST_MODEL_NAME) if stated.get("model") else None
    return Usage(model, fresh, output, cached, reasoning, usage.cost_usd)


def _weights(stated: object, legal: Collection[str]) -> dict[str, float] | None:
    if stated is None:
        return None
    if isinstance(stated, dict):
        with suppress(ValidationError):
            return _WEIGHTS.validate_python({a: stated[a] for a in legal if a in stated}) or None
    raise _malformed('"weights" must map action ids to finite numbers, none below 0.')


def _memory(memory: Any) -> Any:
    level = [memory]
    for _ in range(DEEPEST_MEMORY):
        nests = [
            x.values() if isinstance(x, dict) else x for x in level if isinstance(x, dict | list)
        ]
        level = [inner for nest in nests for inner in nest]
    if any(isinstance(x, dict | list) for x in level):
        raise _malformed(f'"memory" is nested more than {DEEPEST_MEMORY} deep.')
    try:
        text = json.dumps(memory, allow_nan=False, ensure_ascii=False, separators=(",", ":"))
    except ValueError:
        raise _malformed('"memory" holds NaN or Infinity, which JSON does not have.') from None
    if len(text.encode(errors="surrogatepass")) > LONGEST_MEMORY_BYTES:
        raise _malformed(f'"memory" is over {LONGEST_MEMORY_BYTES // 1024} KB.')
    return memory


def _malformed(message: str) -> AgentFault:
    return AgentFault("malformed", message)
