"""Reads a chat model's shortlist. Leniently, since nothing is played on its word alone."""

import re

from pokeladder.battle.play.agent import AgentFault
from pokeladder.bots.models.problem import Choice, Problem, Question
from pokeladder.bots.models.reading import LABEL, without_thinking


def read_shortlist(reply: str, problem: Problem) -> Choice:
    """The legal answers that its labels make up, by the sum of their places in its lists."""
    text = without_thinking(reply)
    lists = [_listed(text, question, problem) for question in problem.questions]
    places = {
        action: sum(named.index(label) for named, label in zip(lists, labels, strict=True))
        for labels, action in problem.legal.items()
        if all(label in named for named, label in zip(lists, labels, strict=True))
    }
    if not places:
        raise AgentFault("malformed", "The reply lists no legal option by its label.")
    kept = sorted(places, key=places.__getitem__)[: problem.keeps]
    return Choice(kept[0], weights={action: 1 / (1 + places[action]) for action in kept})


def _listed(text: str, question: Question, problem: Problem) -> list[str]:
    """Those under its key; or failing that, all of its labels in the reply."""
    keyed = re.findall(rf"""(?i)\b{question.key}["']? ?:\s*(\[[^\]]*|[^\n,]*)""", text)
    found = LABEL.findall(keyed[-1]) if keyed else []
    labels = (label.upper() for label in found or LABEL.findall(text))
    listed = list(dict.fromkeys(label for label in labels if label in question.options))
    # Picks share their labels, so a bare list of them must be left whole.
    is_bare_picks = not found and question.key.startswith("pick")
    return listed if is_bare_picks else listed[: problem.labels_kept]
