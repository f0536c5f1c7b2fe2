"""One decision of the trainer, stage by stage. docs/harnesses.md describes them."""

import asyncio
import time
from dataclasses import asdict, replace
from math import inf
from typing import Protocol

from pokeladder.battle.base.partial_answer import PartialAnswer
from pokeladder.battle.base.usage import Usage, add_usage
from pokeladder.battle.play.agent import AgentFault, Answer, Stage, Unreachable
from pokeladder.battle.rollouts.api import Consequences
from pokeladder.battle.showdown.actions import Action
from pokeladder.battle.view.observation import Observation
from pokeladder.bots.harnesses.briefing import brief
from pokeladder.bots.harnesses.consequences import describe
from pokeladder.bots.harnesses.gates import rank
from pokeladder.bots.harnesses.library import recall
from pokeladder.bots.harnesses.simulation import Simulation
from pokeladder.bots.models.problem import MOST_KEPT, Problem, Question, every_action, shortlist
from pokeladder.bots.models.spec import ModelSpec, TrainerStage
from pokeladder.bots.reference import minimax, seen_by

# A decision aims to take no more than this share of what is left in the time bank.
BANK_SHARE = 1 / 8
# Time is kept for a call to take this many times as long as recent ones have, and a little more.
CALL_MARGIN = 1.5
SPARE_SECONDS = 0.1
# Before any call has been timed, this share of the time is kept for each.
UNTIMED_CALL_SHARE = 1 / 4
NO_TIME = "Left out, for lack of time."
TRIED = (
    "Your action. After each is what came of it when it was simulated for {span}, against likely "
    "replies and with guesses at what the foe hides"
)


class Caller(Protocol):
    spec: ModelSpec
    # How long its recent calls took.
    call_seconds: float | None

    async def choose(self, problem: Problem, seconds: float) -> Answer: ...


class Deliberation:
    """It outlives a failed attempt, so that the next does not buy the same calls again."""

    def __init__(self, model: Caller, observation: Observation) -> None:
        self._model, self._spec = model, model.spec
        self._observation = observation.detached()
        self._can_simulate = self._is_on("simulate") and not observation.talk
        self._stages: dict[TrainerStage, Stage] = {}
        self._position = ""
        self._simulation: Simulation | None = None
        self._plays: list[Action] = []
        self._tried: dict[Action, Consequences] = {}
        self._usage: Usage | None = None
        self._draft = PartialAnswer()
        self._due = self._aim = self._lap = 0.0

    async def answer(self, observation: Observation) -> Answer:
        """Its usage, or that of what it raises, is this attempt's."""
        self._lap, seconds = time.monotonic(), observation.deadline_ms / 1000
        banked = seconds if observation.bank_ms is None else BANK_SHARE * observation.bank_ms / 1000
        self._due, self._aim = self._lap + seconds, self._lap + min(seconds, banked)
        self._usage, self._draft = None, observation.draft or self._draft
        try:
            answer = await self._deliberate(observation.error)
        except (AgentFault, Unreachable) as error:
            error.usage = self._usage
            raise
        return replace(answer, usage=self._usage, stages=tuple(self._stages.values()))

    async def _deliberate(self, error: str | None) -> Answer:
        observation = self._observation
        self._position = self._position or await asyncio.to_thread(self._study)
        if observation.talk:
            # Rollouts do not play 2v2, and a shortlist would stand in the way of talk.
            return await self._choose(replace(every_action(observation), error=error))
        if self._can_simulate and self._is_on("rank") and "rank" not in self._stages:
            await self._rank_sets()
        self._plays = self._plays or await self._narrow()
        if len(self._plays) > 1 and self._can_simulate and "simulate" not in self._stages:
            await self._simulate()
        if len(self._plays) == 1 or not self._is_on("choose"):
            return self._unasked()
        answer = await self._choose(replace(self._offer(self._plays, self._tried), error=error))
        return await self._look_again(answer) if self._is_on("second_look") else answer

    def _study(self) -> str:
        sections = [self._observation.text]
        if self._is_on("recall") and (rules := recall(self._observation)):
            sections.append(
                f"Rules and facts that may matter here:\n{self._note('recall', *rules)}"
            )
        if self._is_on("brief"):
            known = self._note("brief", *brief(self._observation))
            sections.append(f"Your team, fastest first, and the game so far:\n{known}")
        return "\n\n".join(sections)

    async def _rank_sets(self) -> None:
        if self._observation.phase == "preview":
            return
        sets = await self._simulator().guessed_sets(self._before_calls(3))
        if len(sets) != 1 and not self._has_time_for(3):
            self._note("rank", NO_TIME)
        elif len(sets) > 1:
            labelled = {f"A{number}": words for number, words in enumerate(sets, 1)}
            question = Question("sets", "These are guesses. The foe's likeliest sets", labelled)
            legal: dict[tuple[str, ...], str] = {
                (label,): words for label, words in labelled.items()
            }
            named = await self._ranking("rank", Problem("", [question], legal, keeps=MOST_KEPT), 2)
            if named:
                ranked = [*named, *(words for words in sets if words not in named)]
                self._simulator().favour([sets[words] for words in ranked])
                self._note("rank", "Guesses, as the model ranked them:", *ranked)

    async def _narrow(self) -> list[Action]:
        actions = {action.id: action for action in self._observation.actions}
        if len(actions) <= MOST_KEPT:
            self._note("shortlist", f"There were only {len(actions)} plays, and all were kept.")
            return list(actions.values())
        named: list[str] = []
        if self._is_on("shortlist") and self._has_time_for(2):
            problem = replace(every_action(self._observation), keeps=MOST_KEPT)
            named = await self._ranking("shortlist", problem, 1)
        elif self._is_on("shortlist"):
            self._note("shortlist", NO_TIME)
        plays = [actions[each] for each in named] or await asyncio.to_thread(self._calculated)
        why = [stage.text] if (stage := self._stages.get("shortlist")) else []
        kept = f"{'The model' if named else 'A one-turn calculator'} kept, of {len(actions)}:"
        lines = [*why, kept, *(play.label for play in plays)]
        if len(named) == 1:
            # With nothing beside it, the model would never see a consequence.
            rivals = [p for p in await asyncio.to_thread(self._calculated) if p not in plays][:1]
            plays += rivals
            lines += [f"A one-turn calculator added: {rival.label}" for rival in rivals]
        self._note("shortlist", *lines)
        return plays

    def _calculated(self) -> list[Action]:
        observation = self._observation
        if observation.phase != "preview":
            return rank(seen_by("minimax", observation)).shortlist
        # The calculator's picks, with different leads.
        best, places = minimax.choose(observation), 1 + ("|gametype|doubles" in observation.log)
        orders = [best, *(a for a in observation.actions if {*a.parts} == {*best.parts})]
        by_leads: dict[frozenset[object], Action] = {}
        for order in orders:
            by_leads.setdefault(frozenset(order.parts[:places]), order)
        return list(by_leads.values())[:MOST_KEPT]

    async def _simulate(self) -> None:
        wanted = self._spec.rollouts or 0
        due = self._before_the_choice(1) if self._is_on("choose") else self._before_calls(0)
        self._tried = await self._simulator().play(self._plays, range(wanted), 1, due)
        played = min((len(each.rollouts) for each in self._tried.values()), default=0)
        cut = [f"Cut from {wanted} rollouts to {played}."] * (played < wanted)
        self._note("simulate", *cut, *self._shown(self._tried).values())

    def _unasked(self) -> Answer:
        best = max(self._tried, key=lambda play: self._tried[play].value, default=self._plays[0])
        why = "the best by its rollouts" if self._tried else "the first on the shortlist"
        self._note("choose", f"The model was not asked. {best.label}: {why}.")
        return Answer(best.id)

    async def _choose(self, problem: Problem) -> Answer:
        answer = self._earlier_choice() or await self._call(problem, self._due)
        self._note("choose", f"The model chose: {self._label(answer.action)}.")
        return answer

    def _earlier_choice(self) -> Answer | None:
        """One that was made among the same plays, before its second look was cut off."""
        kept = self._draft.replies.get("choose")
        if not kept or kept["plays"] != [play.id for play in self._plays]:
            return None
        return Answer(**kept["answer"])

    async def _look_again(self, first: Answer) -> Answer:
        pair = self._close_pair(first)
        if not pair:
            return first
        if not self._has_time_for(1):
            self._note("second_look", NO_TIME)
            return first
        if first.usage:
            plays, answer = [play.id for play in self._plays], replace(first, usage=None)
            self._draft.keep("choose", {"plays": plays, "answer": asdict(answer)}, first.usage)
        tried, count = dict[Action, Consequences](), self._spec.rollouts or 0
        if self._can_simulate:
            fresh = range(count, 2 * count)
            tried = await self._simulator().play(pair, fresh, 2, self._before_calls(1))
        shown = self._shown(tried).values()
        try:
            second = await self._call(self._offer(pair, tried, "two turns"), self._aim)
        except (AgentFault, Unreachable):
            self._note("second_look", *shown, "No usable answer came, so the first choice stood.")
            return first
        self._note("second_look", *shown, f"The model chose: {self._label(second.action)}.")
        return (
            second
            if second.sets_memory
            else replace(second, memory=first.memory, sets_memory=first.sets_memory)
        )

    def _close_pair(self, answer: Answer) -> list[Action]:
        """Its choice and the best other play, if they are close. Rollouts stand in for weights."""
        values = {play.id: tried.value for play, tried in self._tried.items()}
        weights = answer.weights or values
        rivals = sorted((a for a in weights if a != answer.action), key=lambda a: -weights[a])
        gap = abs(weights[answer.action] - weights[rivals[0]]) if rivals else inf
        if gap >= (self._spec.close_gap or 0):
            return []
        return [play for play in self._plays if play.id in (answer.action, rivals[0])]

    def _offer(
        self, plays: list[Action], tried: dict[Action, Consequences], span: str = "one turn"
    ) -> Problem:
        """In the order of the legal actions, which says nothing of their merit."""
        listed = [action for action in self._observation.actions if action in plays]
        shown = self._shown(tried)
        offered = [replace(play, label=shown.get(play, play.label)) for play in listed]
        asked = TRIED.format(span=span) if tried else "Your action"
        return shortlist(self._observation, offered, asked)

    def _shown(self, tried: dict[Action, Consequences]) -> dict[Action, str]:
        side = self._observation.side
        return {play: f"{play.label}. {describe(found, side)}" for play, found in tried.items()}

    async def _ranking(self, stage: TrainerStage, problem: Problem, calls_after: int) -> list[str]:
        """Empty if the model gave none. That is no fault: the decision can go on without."""
        if stage not in self._draft.replies:
            try:
                answer = await self._call(problem, self._before_the_choice(calls_after))
            except AgentFault as fault:
                self._draft.keep(stage, {"named": [], "fault": fault.cause}, fault.usage)
            else:
                named = list(answer.weights or ())[: problem.keeps]
                self._draft.keep(stage, {"named": named, "fault": None}, answer.usage)
        reply = self._draft.replies[stage]
        if reply["fault"]:
            self._note(stage, f"The model gave no usable answer ({reply['fault']}).")
        return [name for name in reply["named"] if name in problem.legal.values()]

    async def _call(self, problem: Problem, due: float) -> Answer:
        problem = replace(problem, position=self._position)
        try:
            answer = await self._model.choose(problem, due - time.monotonic())
        except (AgentFault, Unreachable) as error:
            self._usage = add_usage(self._usage, error.usage)
            raise
        self._usage = add_usage(self._usage, answer.usage)
        return answer

    def _before_calls(self, calls: int) -> float:
        """The last moment at which this many calls still fit."""
        timed = self._model.call_seconds
        each = CALL_MARGIN * timed if timed else UNTIMED_CALL_SHARE * (self._aim - time.monotonic())
        return self._aim - calls * each - SPARE_SECONDS

    def _before_the_choice(self, calls: int) -> float:
        """A model of unknown speed must be left most of the time."""
        return self._before_calls(calls if self._model.call_seconds else 3)

    def _has_time_for(self, calls: int) -> bool:
        return time.monotonic() < self._before_calls(calls)

    def _is_on(self, stage: TrainerStage) -> bool:
        return stage not in (self._spec.without or ())

    def _simulator(self) -> Simulation:
        self._simulation = self._simulation or Simulation(self._observation)
        return self._simulation

    def _label(self, action: str) -> str:
        labels = {each.id: each.label for each in self._observation.actions}
        return labels.get(action, "only to speak")

    def _note(self, stage: TrainerStage, *lines: str) -> str:
        """For the replay. Gives the text."""
        before, self._lap = self._lap, time.monotonic()
        earlier = self._stages[stage].milliseconds if stage in self._stages else 0
        took = earlier + round(1000 * (self._lap - before))
        self._stages[stage] = Stage(stage, "\n".join(lines), took)
        return self._stages[stage].text
