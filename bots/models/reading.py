"""Reads a chat model's answer. Where it could mean either of two things, it means neither."""

import json
import re
from contextlib import suppress
from typing import Any

from pokeladder.battle.play.agent import AgentFault
from pokeladder.bots.models.problem import Choice, Problem, Question

LONGEST_READ = 20_000
MOST_OBJECTS = 50
ANSWER_KEYS = ("choice", "answer", "action", "actions", "move", "picks")


def _pattern(text: str) -> re.Pattern[str]:
    return re.compile(text, re.IGNORECASE)


LABEL = _pattern(r"(?<![A-Za-z0-9])[ABP][1-9][0-9]?(?![A-Za-z0-9])")
END_OF_THINKING = _pattern(r"</(?:think|thinking|reasoning)>")
THINKING = _pattern(r"<(?:think|thinking|reasoning)>")
NOTES_LINE = _pattern(r"(?m)^\W{0,4}notes\W{0,4}:(.*)")
# "Final answer: A2" or "I choose A2", and the rest of its sentence.
DECLARED = _pattern(
    r"(?:\b(?:answer|choice|decision|action)[\"'*_]{0,3} ?(?::|is\b)"
    r"|\bI(?:['\u2019]ll| will)? (?:choose|pick|select|play|use|go with)\b)"
    rf"[\s\"'*_`(\[]{{0,20}}(?:option )?({LABEL.pattern}[^.!\n]*)"
)
# The words that explain a choice, and may well name other options. They end at a turn of thought.
REASON = _pattern(
    r"^\W{0,4}(?:because|since|as|given)\b[^,]*,|\([^()]*\)"
    r"|\b(?:because|since|as it|which)\b(?:(?!\b(?:but|so|however|actually)\b)[^.!\n])*"
)
DOUBT = _pattern(
    r"\b(?:not|no|never|cannot|avoid|instead|rather|than|either|or|unless|if|but|maybe|bad|poor"
    r"|weak|worse|worst|risky|useless|wasted?|little|resisted|immune|fails?|mistake)\b"
    r"|n['\u2019]t\b|\?"
)
SECOND_THOUGHT = _pattern(r"\b(?:wait|actually|instead|rather|better|however|but|correction)\b")
VARIANT = _pattern(r"\b(?:tera|mega|dynamax|z-move|ultra)")

Labels = tuple[str, ...]
UNCLEAR: set[Labels] = {("either",), ("or",)}


class _Object(list[tuple[str, Any]]):
    """A JSON object as pairs, since a key may come twice."""


def without_thinking(reply: str) -> str:
    return THINKING.split(END_OF_THINKING.split(reply)[-1])[0].strip()[-LONGEST_READ:]


def read_answer(reply: str, problem: Problem, cut_off: bool) -> Choice:
    text = without_thinking(reply)
    readings, fields, end = set[Labels](), dict[str, Any](), 0
    for pairs, object_end in _objects(text):
        if found := _in_object(pairs, problem):
            readings, fields, end = readings | found, dict(pairs), object_end
    if readings:
        readings |= _afterthoughts(text[end:], readings, problem, cut_off)
    else:
        notes_lines, prose = NOTES_LINE.findall(text), NOTES_LINE.sub("", text).strip()
        readings = _in_prose(prose, problem, cut_off)
        fields = {"thought": prose, "notes": notes_lines[-1].strip() if notes_lines else None}
    labels = _only_one(readings, problem, "cut off" if cut_off else "" if text else "empty")
    if labels not in problem.legal:
        listed = all(a in q.options for a, q in zip(labels, problem.questions, strict=True))
        why = problem.rule if listed else "Use only the labels listed."
        raise AgentFault("illegal", f"{' and '.join(labels)} cannot be chosen. {why}")
    thought, notes, say = (
        v if isinstance(v := fields.get(k), str) else None for k in ("thought", "notes", "say")
    )
    return Choice(problem.legal[labels], thought or None, notes, say=(say or "").strip() or None)


def _only_one(readings: set[Labels], problem: Problem, state: str) -> Labels:
    if not readings:
        why = {
            "cut off": "was cut off at the token limit before it chose",
            "empty": "is empty",
        }.get(state, "names no option by its label")
    elif len(readings) > 1 or len(labels := readings.pop()) > len(problem.questions):
        why = "could mean more than one choice"
    elif len(labels) < len(problem.questions):
        why = "does not give a label for every question"
    else:
        return labels
    keys = ", ".join(f'"{question.key}"' for question in problem.questions)
    raise AgentFault(
        "malformed", f"The reply {why}. Give one JSON object, with one label for {keys}."
    )


def _objects(text: str) -> list[tuple[_Object, int]]:
    """Each outermost JSON object, or the one that it merely wraps, with where it ends."""

    def tidied(pairs: list[tuple[str, Any]]) -> _Object:
        return _Object((re.sub(r"[\W_]", "", key.lower()), value) for key, value in pairs)

    decoder, found, end = json.JSONDecoder(object_pairs_hook=tidied, strict=False), [], 0
    for start in list(re.finditer(r'\{\s*"', text))[-MOST_OBJECTS:]:
        if start.start() >= end:
            with suppress(ValueError, RecursionError):
                pairs, end = decoder.raw_decode(text, start.start())
                wraps = len(pairs) == 1 and isinstance(pairs[0][1], _Object)
                found.append((pairs[0][1] if wraps else pairs, end))
    return found


def _in_object(pairs: _Object, problem: Problem) -> set[Labels]:
    def stated(key: str) -> list[str]:
        values = (value for name, value in pairs if name == key)
        flat = (v for value in values for v in (value if type(value) is list else [value]))
        return [value for value in flat if isinstance(value, str)]

    readings, questions = set[Labels](), problem.questions
    if any(stated(question.key) for question in questions):
        labels = [a for q in questions for value in stated(q.key) for a in _in_value(value, [q])]
        readings.add(_in_order(labels, problem))
    for key in ANSWER_KEYS:
        if labels := [label for value in stated(key) for label in _in_value(value, questions)]:
            readings.add(_in_order(labels, problem))
    return UNCLEAR if any("?" in labels for labels in readings) else readings


def _in_value(value: str, questions: list[Question]) -> list[str]:
    """A label, an option's wording or its name; "?" if these disagree, or it is in doubt."""
    labels, options = _labels(value), questions[0].options if len(questions) == 1 else {}
    worded = [a for a, words in options.items() if value.strip().lower() == words.lower()]
    if not labels:
        named = [a for a in _named(value, options) if _name(options[a]) == value.strip().lower()]
        return worded or [label for label in named if not VARIANT.search(options[label])]
    rest = _without_wording(value, labels, questions)
    return ["?"] if DOUBT.search(rest) or _named(rest, options) else labels


def _labels(text: str) -> list[str]:
    return [label.upper() for label in LABEL.findall(text)]


def _in_order(labels: list[str], problem: Problem) -> Labels:
    """A pick's place says which it is; a slot's label does."""
    return tuple(labels if _is_preview(problem) else sorted(set(labels)))


def _is_preview(problem: Problem) -> bool:
    return problem.questions[0].key.startswith("pick")


def _name(wording: str) -> str:
    return re.split("use |switch to |revive ", wording.lower())[-1]


def _named(text: str, options: dict[str, str]) -> list[str]:
    """The options whose move or Pokémon it names."""
    return [a for a, w in options.items() if re.search(rf"\b{re.escape(_name(w))}\b", text.lower())]


def _without_wording(text: str, labels: list[str], questions: list[Question]) -> str:
    """Less its reasons, and the names of the options that it chose."""
    rest = REASON.sub("", text).lower()
    for options in (question.options for question in questions):
        for label in options.keys() & labels:
            rest = rest.replace(_name(options[label]), "")
    return rest


def _declarations(text: str, problem: Problem) -> list[tuple[Labels, int]]:
    """Each whole answer that it declares, with where that ends."""
    found = []
    for declared in DECLARED.finditer(text):
        labels = _in_value(declared[1].rstrip("?"), problem.questions)
        labels = labels if "?" in labels else _labels(REASON.sub("", declared[1]))
        if "?" in labels or declared[1].endswith("?"):
            found += [(reading, declared.end()) for reading in UNCLEAR]
        elif len(labels) >= len(problem.questions):
            found.append((_in_order(labels, problem), declared.end()))
    return found


def _afterthoughts(later: str, said: set[Labels], problem: Problem, cut_off: bool) -> set[Labels]:
    """What it goes on to say may be a change of mind."""
    declared = {labels for labels, _ in _declarations(later, problem)}
    others = set(_labels(later)) - {label for labels in said for label in labels}
    if SECOND_THOUGHT.search(later) and (others or cut_off or not LABEL.search(later)):
        return UNCLEAR
    return declared


def _in_prose(text: str, problem: Problem, cut_off: bool) -> set[Labels]:
    # This finds the answer in JSON that is broken, or was cut off after it.
    closed = "[\"']" if cut_off else r"(?=[\"'*]{0,3} *(?:$|[,}\n]))"
    value = rf"[\"'*]{{0,3}} ?: ?[\"'* ]{{0,4}}({LABEL.pattern}){closed}"
    keyed = [
        re.findall(rf"(?i)\b{q.key[:-1]} ?{q.key[-1]}{value}", text) for q in problem.questions
    ]
    declared = [] if cut_off else _declarations(text, problem)
    readings = {labels for labels, _ in declared}
    if all(keyed):
        readings.add(_in_order([label.upper() for labels in keyed for label in labels], problem))
    if readings:
        later = text[declared[-1][1] :] if declared else ""
        return readings | _afterthoughts(later, readings, problem, cut_off)
    if cut_off:
        return set()
    return _undeclared(text, problem) if LABEL.search(text) else _by_wording(text, problem)


def _undeclared(text: str, problem: Problem) -> set[Labels]:
    """It counts if the labels that it names are just one answer, and it speaks for no other."""
    labels, questions = _labels(text), problem.questions
    sentences = re.split(r"(?<=[.!?])\s+|\n", text)
    rests = [_without_wording(sentence, labels, questions) for sentence in sentences]
    doubted = any(DOUBT.search(rest) for rest in rests if LABEL.search(rest))
    as_a_reason = set(labels) != set(_labels(" ".join(rests)))
    others = len(questions) == 1 and any(_named(rest, questions[0].options) for rest in rests)
    # In a sentence, picks may be named in any order.
    wordy = _is_preview(problem) and re.search(r"[a-z]{4}", LABEL.sub("", " ".join(rests)))
    return UNCLEAR if doubted or as_a_reason or others or wordy else {_in_order(labels, problem)}


def _by_wording(text: str, problem: Problem) -> set[Labels]:
    """Prose with no label counts only if it repeats one option, and names nothing else on offer."""
    options = problem.questions[0].options if len(problem.questions) == 1 else {}
    rest = REASON.sub("", text).lower()
    # The longest first: "Terastallize and use Surf" holds "use Surf".
    for label in sorted(options, key=lambda label: -len(options[label])):
        rest, times = re.subn(rf"\b{re.escape(options[label].lower())}\b", "", rest)
        if times:
            unclear = DOUBT.search(rest) or VARIANT.search(rest) or _named(rest, options)
            return set() if unclear else {(label,)}
    return set()
