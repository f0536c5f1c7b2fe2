"""The two kinds of model. Each turns a problem into a request, and the reply into a choice.

A reply that holds no choice raises AgentFault.
"""

from dataclasses import dataclass, replace
from itertools import groupby
from math import prod
from typing import Any

from pokeladder.battle.play.agent import AgentFault
from pokeladder.bots.models.problem import Choice, Problem
from pokeladder.bots.models.provider import at
from pokeladder.bots.models.reading import read_answer
from pokeladder.bots.models.shortlists import read_shortlist
from pokeladder.bots.models.spec import ModelSpec

LONGEST_NOTES = 300
MOST_WEIGHTS = 30

# The same for every call, and first, so that a provider's prompt cache can hold it.
GOAL = (
    "You are playing a Pokémon battle. You win by knocking out all of the foe's Pokémon. "
    "Both players choose at the same time."
)
INSTRUCTIONS = f"""{GOAL}
You are given the position, your own notes from earlier turns, and labelled options.
Reply with one JSON object and nothing else. It holds, in this order:
- "thought": your reasoning, in one or two sentences;
- for each question, its key with the label of the option that you choose;
- "notes": what to remember next turn, in under 40 words. They replace your earlier notes."""
LISTING = f"""{GOAL}
You are given the position and labelled options. Do not choose yet: make a shortlist.
Reply with one JSON object and nothing else. It holds, in this order:
- "thought": your reasoning, in one or two sentences;
- for each question, its key with a list of labels, the best first."""
TALK = (
    'You may send your partner a short message in "say", or leave it empty. '
    "It is sent whichever option you choose."
)
ONLY_SPEAK = "Only send the message, and choose after hearing from your partner"


@dataclass(frozen=True, slots=True)
class Chat:
    """An OpenAI-compatible chat model, which writes its answer."""

    spec: ModelSpec
    path: str = "/chat/completions"

    def request(self, problem: Problem) -> dict[str, Any]:
        spec, problem = self.spec, _with_talk(problem)
        request = {
            "model": spec.model,
            "messages": [
                {"role": "system", "content": LISTING if problem.keeps > 1 else INSTRUCTIONS},
                {"role": "user", "content": _prompt(problem)},
            ],
            spec.max_tokens_name or spec.preset.limit_field: spec.max_tokens,
            "temperature": spec.temperature,
            "reasoning_effort": spec.reasoning_effort,
            "response_format": _response_format(problem) if spec.json_schema else None,
        }
        return {name: value for name, value in request.items() if value is not None}

    def choice(self, reply: dict[str, Any], problem: Problem) -> Choice:
        if not isinstance(message := at(reply, "choices", 0, "message"), dict):
            raise AgentFault("malformed", "The reply is not a chat completion. Check the base URL.")
        content = message.get("content")
        if isinstance(content, list):
            content = "".join(t for part in content if isinstance(t := at(part, "text"), str))
        if problem.keeps > 1:
            return read_shortlist(content if isinstance(content, str) else "", problem)
        cut_off = at(reply, "choices", 0, "finish_reason") == "length"
        choice = read_answer(
            content if isinstance(content, str) else "", _with_talk(problem), cut_off
        )
        if not choice.action and not choice.say:
            raise AgentFault("malformed", 'To hear your partner first, put a message in "say".')
        return choice


def _with_talk(problem: Problem) -> Problem:
    """Adds the option to speak and not yet choose, whose action is empty."""
    if not problem.can_confer:
        return replace(problem, rule=TALK) if problem.can_say else problem
    (question,) = problem.questions
    label = f"A{len(question.options) + 1}"
    question = replace(question, options=question.options | {label: ONLY_SPEAK})
    return replace(problem, questions=[question], legal=problem.legal | {(label,): ""}, rule=TALK)


def _prompt(problem: Problem) -> str:
    sections = [problem.position]
    if problem.notes:
        sections.append(f"Your notes: {problem.notes}")
    for options, alike in groupby(problem.questions, lambda question: question.options):
        asked = ", ".join(f'{question.text} ("{question.key}")' for question in alike)
        sections.append("\n".join([f"{asked}:", *(f"{a}: {b}" for a, b in options.items())]))
    sections += [problem.rule, f"Reply: {_form(problem)}"]
    if problem.error:
        sections.append(f"Your last reply was not accepted. {problem.error}")
    return "\n\n".join(filter(None, sections))


def _form(problem: Problem) -> str:
    if problem.keeps > 1:
        lists = (f'"{q.key}": [up to {problem.labels_kept} labels]' for q in problem.questions)
        return f'{{"thought": "...", {", ".join(lists)}}}'
    answers = "".join(f'"{question.key}": "<label>", ' for question in problem.questions)
    answers = '"say": "...", ' * problem.can_say + answers
    return f'{{"thought": "...", {answers}"notes": "..."}}'


def _response_format(problem: Problem) -> dict[str, Any]:
    text = {"type": "string", "maxLength": LONGEST_NOTES}
    labels = {q.key: {"type": "string", "enum": list(q.options)} for q in problem.questions}
    fields = {
        "thought": text,
        **({"say": text} if problem.can_say else {}),
        **labels,
        "notes": text,
    }
    if problem.keeps > 1:
        listed = {"type": "array", "minItems": 1, "maxItems": problem.labels_kept}
        fields = {"thought": text} | {key: listed | {"items": one} for key, one in labels.items()}
    schema = {
        "type": "object",
        "properties": fields,
        "required": list(fields),
        "additionalProperties": False,
    }
    return {
        "type": "json_schema",
        "json_schema": {"name": "answer", "strict": True, "schema": schema},
    }


@dataclass(frozen=True, slots=True)
class Weigher:
    """A decision model, such as TypeSafe's Jev, which gives each option a probability."""

    spec: ModelSpec
    path: str = "/systemone"

    def request(self, problem: Problem) -> dict[str, Any]:
        questions = {
            question.key: {
                "type": "choice",
                "instructions": f"{question.text}: which option is best?",
                "criteria": question.options,
            }
            for question in problem.questions
        }
        state = f"{GOAL}\n\n{problem.position}"
        return {"model": self.spec.model, "state": state, "questions": questions}

    def choice(self, reply: dict[str, Any], problem: Problem) -> Choice:
        """The legal action whose parts are together the likeliest."""
        chances = []
        for question in problem.questions:
            stated = at(reply, "answers", question.key, "probabilities")
            row = {label: at(stated, label) or 0 for label in question.options}
            if not all(isinstance(p, int | float) and 0 <= p <= 1 for p in row.values()) or not any(
                row.values()
            ):
                raise AgentFault("malformed", f"The reply has no probabilities for {question.key}.")
            # A model that is sure of one Pokémon for two places still ranks the legal ways.
            chances.append({label: max(p, 1e-6) for label, p in row.items()})
        weights = {
            action: prod(row[label] for row, label in zip(chances, labels, strict=True))
            for labels, action in problem.legal.items()
        }
        ranked, total = sorted(weights, key=lambda a: -weights[a]), sum(weights.values())
        shown = {action: round(weights[action] / total, 4) for action in ranked[:MOST_WEIGHTS]}
        return Choice(ranked[0], weights=shown)


def backend(spec: ModelSpec) -> Chat | Weigher:
    return Weigher(spec) if spec.preset.kind == "decision" else Chat(spec)
