"""What a harness asks of a backend: given a position and options, choose."""

import re
from dataclasses import dataclass

from pokeladder.battle.showdown.actions import Action
from pokeladder.battle.view.observation import Observation

# One species has a colon of its own.
HALF = re.compile(r": (?!Null)")
MOST_KEPT = 4


@dataclass(frozen=True, slots=True)
class Question:
    key: str
    text: str
    # By a label such as A1, which no prose holds by chance.
    options: dict[str, str]


@dataclass(frozen=True, slots=True)
class Problem:
    position: str
    questions: list[Question]
    # The id of the action for each legal way to answer: one label for each question.
    legal: dict[tuple[str, ...], str]
    # What makes a set of answers illegal, if anything can.
    rule: str = ""
    notes: str = ""
    error: str | None = None
    can_say: bool = False
    # Whether the partner has yet to choose, and so could reply.
    can_confer: bool = False
    # Above 1, it asks for a shortlist of up to this many, which come as weights, the best first.
    keeps: int = 1

    @property
    def labels_kept(self) -> int:
        """For each question."""
        return self.keeps if len(self.questions) == 1 else 2


@dataclass(frozen=True, slots=True)
class Choice:
    action: str
    thought: str | None = None
    notes: str | None = None
    weights: dict[str, float] | None = None
    say: str | None = None


def every_action(observation: Observation) -> Problem:
    """One question for each slot or pick, so that the options add up and do not multiply."""
    actions = observation.actions
    if observation.phase == "preview":
        team = {f"P{p.slot}": str(p.species) for action in actions for p in action.parts}
        team = dict(sorted(team.items()))
        questions = [
            Question(f"pick{n}", f"Pick {n}", team) for n in range(1, len(actions[0].parts) + 1)
        ]
        legal = {tuple(f"P{part.slot}" for part in action.parts): action.id for action in actions}
        return _problem(observation, questions, legal, "No Pokémon can be picked twice.")
    if len(actions[0].parts) == 1:
        return shortlist(observation, actions, "Your action")

    questions, labels = [], []
    for slot, letter in enumerate("AB"):
        # Each half of a label reads "Species: what it does".
        halves = {a.parts[slot]: HALF.split(a.label.split("; ")[slot], 1) for a in actions}
        if len(halves) > 1:
            labels.append((slot, {part: f"{letter}{n}" for n, part in enumerate(halves, 1)}))
            options = {labels[-1][1][part]: half[1] for part, half in halves.items()}
            species = next(iter(halves.values()))[0]
            questions.append(Question(f"slot{slot + 1}", f"Slot {slot + 1}, {species}", options))
    legal = {tuple(label[a.parts[slot]] for slot, label in labels): a.id for a in actions}
    rule = (
        "The two cannot switch to the same Pokémon, both Terastallize or both Mega Evolve, "
        "and a slot passes only when no Pokémon is left for it."
    )
    return _problem(
        observation, questions, legal, rule if len(questions) > 1 and not observation.talk else ""
    )


def shortlist(observation: Observation, actions: list[Action], text: str) -> Problem:
    labelled = {f"A{number}": action for number, action in enumerate(actions, 1)}
    question = Question("action", text, {label: a.label for label, a in labelled.items()})
    return _problem(observation, [question], {(label,): a.id for label, a in labelled.items()}, "")


def _problem(
    observation: Observation,
    questions: list[Question],
    legal: dict[tuple[str, ...], str],
    rule: str,
) -> Problem:
    notes = observation.memory if isinstance(observation.memory, str) else ""
    can_say, talk = observation.can_say, observation.talk
    can_confer = can_say and not (talk and talk.partner_has_chosen)
    return Problem(
        observation.text, questions, legal, rule, notes, observation.error, can_say, can_confer
    )
