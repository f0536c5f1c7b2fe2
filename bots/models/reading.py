"""Reads a chat model's answer. Where it could mean either of two things, it means neither."""

import json
import re
from contextlib import suppress
from typing import Any

from battle.agent import AgentFault
from bots.models.problem import Choice, Problem

LONGEST_READ = 20_000
MOST_OBJECTS = 50
LABEL = re.compile(r"(?<![A-Za-z0-9])[ABP][1-9][0-9]?(?![A-Za-z0-9])", re.IGNORECASE)
END_OF_THINKING = re.compile(r"</(?:think|thinking|reasoning)>", re.IGNORECASE)
THINKING = re.compile(r"<(?:think|thinking|reasoning)>", re.IGNORECASE)
ANSWER_KEYS = ("choice", "answer", "action", "actions", "picks")
# "Final answer: A2", and the rest of its line.
DECLARED = re.compile(
    r"\b(?:answer|choice|decision|action)[\"'*_]* ?(?::|is\b)[\s\"'*_]{0,20}(.+)", re.IGNORECASE
)
# What follows a choice to explain it, which may well name other options.
REASON = re.compile(r"\b(?:because|since|as it|which)\b.*", re.IGNORECASE)
DOUBT = re.compile(
    r"\b(?:not|no|never|cannot|avoid|instead|rather|either|or|unless|if|but|bad|poor|weak|worse|worst"
    r"|risky|useless|resisted|immune|fails?|mistake)\b|n['\u2019]t\b|\?",
    re.IGNORECASE,
)

Labels = tuple[str, ...]
Pairs = list[tuple[str, Any]]
UNCLEAR: set[Labels] = {("either",), ("or",)}


def read_answer(reply: str, problem: Problem, cut_off: bool) -> Choice:
    text = THINKING.split(END_OF_THINKING.split(reply)[-1])[0].strip()[-LONGEST_READ:]
    readings, fields, end = set[Labels](), dict[str, Any](), 0
    for pairs, object_end in _objects(text):
        if found := _in_object(pairs, problem):
            readings, fields, end = readings | found, dict(pairs), object_end
    if readings:
        # It may think again after its JSON.
        readings |= {_labels([line], problem) for line in _declarations(text[end:], problem)}
    else:
        readings, fields = _in_prose(text, problem, cut_off), {"thought": text}
    labels = _only_one(readings, problem, "cut off" if cut_off else "" if text else "empty")
    if labels not in problem.legal:
        listed = all(a in q.options for a, q in zip(labels, problem.questions, strict=True))
        why = problem.rule if listed else "Use only the labels listed."
        raise AgentFault("illegal", f"{' and '.join(labels)} cannot be chosen. {why}")
    thought, notes = (
        v if isinstance(v := fields.get(k), str) else None for k in ("thought", "notes")
    )
    return Choice(problem.legal[labels], thought or None, notes)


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


def _objects(text: str) -> list[tuple[Pairs, int]]:
    """Each outermost JSON object, with where it ends. As pairs, since a key may come twice."""
    decoder, found, end = json.JSONDecoder(object_pairs_hook=list, strict=False), [], 0
    for start in list(re.finditer(r'\{\s*"', text))[-MOST_OBJECTS:]:
        if start.start() >= end:
            with suppress(ValueError, RecursionError):
                pairs, end = decoder.raw_decode(text, start.start())
                found.append(([(re.sub(r"[\W_]", "", k.lower()), v) for k, v in pairs], end))
    return found


def _in_object(pairs: Pairs, problem: Problem) -> set[Labels]:
    def stated(key: str) -> list[str]:
        return [str(value) for name, value in pairs if name == key]

    asked = [" ".join(stated(question.key)) for question in problem.questions]
    readings = {_labels(asked, problem)} if any(asked) else set()
    others = (_labels([value], problem) for key in ANSWER_KEYS for value in stated(key))
    return readings | set(filter(None, others))


def _labels(values: list[str], problem: Problem) -> Labels:
    """An option's exact wording is as good as its label."""
    if len(values) == len(problem.questions):
        worded = [{text.lower(): a for a, text in q.options.items()} for q in problem.questions]
        values = [
            w.get(value.strip().lower(), value) for w, value in zip(worded, values, strict=True)
        ]
    labels = [label.upper() for value in values for label in LABEL.findall(value)]
    in_order = problem.questions[0].key.startswith("pick")
    return tuple(labels if in_order else sorted(set(labels)))


def _declarations(text: str, problem: Problem) -> list[str]:
    lines = (REASON.sub("", line) for line in DECLARED.findall(text))
    return [line for line in lines if len(_labels([line], problem)) >= len(problem.questions)]


def _in_prose(text: str, problem: Problem, cut_off: bool) -> set[Labels]:
    # This finds the answer in JSON that is broken, or was cut off after it.
    keyed = [
        re.findall(rf"\b{q.key}[\"'] ?: ?[\"']({LABEL.pattern})[\"']", text, re.IGNORECASE)
        for q in problem.questions
    ]
    if all(keyed):
        return {_labels([" ".join(values) for values in keyed], problem)}
    if cut_off:
        return set()
    if not LABEL.search(text):
        return _by_wording(text, problem)
    if parts := _declarations(text, problem):
        # A label after its last word on the matter may be a change of mind.
        later = REASON.sub("", text.rpartition(parts[-1])[2])
        readings = {_labels([part], problem) for part in parts}
        if not set(_labels([later], problem)) <= set(_labels(parts[-1:], problem)):
            return UNCLEAR
    else:
        sentences = (REASON.sub("", s) for s in re.split(r"(?<=[.!?])\s+|\n", text))
        parts = [sentence for sentence in sentences if LABEL.search(sentence)]
        readings = {_labels([" ".join(parts)], problem)}
        if any(worded not in readings for worded in _mentions(text, problem)):
            return UNCLEAR
    # "Not A1" names one label too.
    return UNCLEAR if any(map(DOUBT.search, parts)) else readings


def _mentions(text: str, problem: Problem) -> set[Labels]:
    """The options of a single question whose wording it repeats, as "I'll use Surf" does."""
    options = problem.questions[0].options if len(problem.questions) == 1 else {}
    found, rest = set[Labels](), text
    # The longest first: "Terastallize and use Surf" holds "use Surf".
    for label in sorted(options, key=lambda label: -len(options[label])):
        rest, times = re.subn(rf"\b{re.escape(options[label])}\b", "", rest, flags=re.IGNORECASE)
        found.update([(label,)] * times)
    return found


def _by_wording(text: str, problem: Problem) -> set[Labels]:
    """Prose with no label counts only if it speaks of one option, and of nothing else on offer."""
    found, options = _mentions(text, problem), problem.questions[0].options
    rest = REASON.sub("", text).lower()
    if len(found) != 1 or DOUBT.search(rest):
        return set()
    rest = rest.replace(options[next(iter(found))[0]].lower(), "")
    names = (re.split("use |switch to ", words.lower())[-1] for words in options.values())
    varied = re.search(r"\b(?:tera|mega|dynamax|z-move|ultra)", rest)
    return set() if varied or any(name in rest for name in names) else found
