"""A model as a player: its harness decides what to ask, and its backend how."""

import asyncio
import time
from dataclasses import replace
from functools import partial
from typing import Any, Self

import aiohttp

from pokeladder.battle.base.usage import Usage
from pokeladder.battle.play.agent import AgentFault, Answer, Player, Unreachable
from pokeladder.battle.rules.talk import LONGEST_MESSAGE
from pokeladder.battle.view.observation import Observation
from pokeladder.bots.harnesses.gates import rank
from pokeladder.bots.harnesses.trainer import Deliberation
from pokeladder.bots.models.backends import LONGEST_NOTES, backend
from pokeladder.bots.models.holds import within_the_hold
from pokeladder.bots.models.metering import read_tier, read_usage, unreported
from pokeladder.bots.models.pricing import is_priced
from pokeladder.bots.models.problem import Problem, every_action, shortlist
from pokeladder.bots.models.provider import Provider, Rejected, at, error_in, read_document
from pokeladder.bots.models.spec import ModelSpec
from pokeladder.bots.reference import seen_by
from pokeladder.bots.remote.protocol import LONGEST_MODEL_NAME, LONGEST_THOUGHT, Hello

# We give up this much before the deadline does, so that the abandoned call can be accounted for.
EARLY_SECONDS = 0.05
MOST_UNFINISHED = 64


class Model:
    def __init__(self, provider: Provider, spec: ModelSpec, priced: bool) -> None:
        self.spec = spec
        self.priced = priced
        self._provider = provider
        self._backend = backend(spec)
        self._dearest_call = 0.0
        # Until a reply says which it is on.
        self._tier = spec.preset.dearest_tier
        self.call_seconds: float | None = None
        self._unfinished: dict[str, Deliberation] = {}

    @classmethod
    async def open(cls, session: aiohttp.ClientSession, spec: ModelSpec, key: str) -> Self:
        # In a thread, since this loads the price list.
        return cls(Provider(session, spec, key), spec, await asyncio.to_thread(is_priced, spec))

    def player(self, name: str, version: str | None) -> Player:
        return Player(name, version, self.decide, at_known_provider=self.spec.is_hosted)

    async def hello(self) -> Hello:
        if not self.spec.is_hosted:
            await self._provider.greet()
        return Hello(self.spec.version)

    async def decide(self, observation: Observation) -> Answer:
        due = time.monotonic() + observation.deadline_ms / 1000
        if self.spec.harness == "trainer":
            return await self._deliberate(observation)
        if self.spec.harness == "plain" or observation.phase == "preview":
            return await self.choose(every_action(observation), due - time.monotonic())
        # Off the event loop, where it would count as other agents' latency.
        ranking = await asyncio.to_thread(rank, seen_by("minimax", observation.detached()))
        threshold = self.spec.gate_threshold or 0
        if self.spec.gate == "gap":
            unsure = ranking.is_close_or_loaded(threshold)
        else:
            unsure = ranking.chance_of_best() < threshold
        if not unsure or len(ranking.shortlist) == 1:
            return Answer(ranking.shortlist[0].id, usage=self._no_call())
        asked = "Your action, from a one-turn calculator's shortlist with its favourite first"
        problem = shortlist(observation, ranking.shortlist, asked)
        return await self.choose(problem, due - time.monotonic())

    async def _deliberate(self, observation: Observation) -> Answer:
        key = observation.decision_id
        deliberation = self._unfinished.pop(key, None) or Deliberation(self, observation)
        try:
            answer = await deliberation.answer(observation)
        except (AgentFault, Unreachable):
            self._unfinished[key] = deliberation
            if len(self._unfinished) > MOST_UNFINISHED:
                del self._unfinished[next(iter(self._unfinished))]
            raise
        return replace(answer, usage=answer.usage or self._no_call())

    def _no_call(self) -> Usage:
        return Usage(None, 0, 0, cost_usd=0 if self.priced else None, calls=0)

    async def choose(self, problem: Problem, seconds: float) -> Answer:
        started = time.monotonic()
        try:
            request = partial(self._backend.request, problem)
            return await within_the_hold(
                self.spec, request, partial(self._choose, problem, seconds)
            )
        finally:
            # It rises at once and falls slowly, since a late answer costs more than a short stage.
            took = time.monotonic() - started
            self.call_seconds = max(took, 0.75 * (self.call_seconds or took) + 0.25 * took)

    async def _choose(self, problem: Problem, seconds: float) -> Answer:
        due, request = time.monotonic() + seconds, self._backend.request(problem)
        usage: Usage | None = Usage(calls=1)
        try:
            try:
                async with asyncio.timeout(seconds - EARLY_SECONDS):
                    reply = await self._provider.post(self._backend.path, request, seconds)
                    document = read_document(reply)
                    if document.get("usage") or 200 <= reply.status < 300:
                        usage = self._usage(request, document)
                    await self._provider.require_success(reply, document, due)
            except TimeoutError:
                usage = self._unreported(request, Usage(calls=1))
                late = f"The model did not answer within the {seconds:.3g} s that were left."
                raise AgentFault("timeout", late, final=True) from None
            choice = self._backend.choice(document, problem)
        except (AgentFault, Unreachable) as error:
            if isinstance(error, Rejected):
                for name, value in error.instead.items():
                    self._backend = backend(self._backend.spec.model_copy(update={name: value}))
                    if self._backend.request(problem) != request:
                        return await self._choose(problem, due - time.monotonic())
            # With usage of its own, it was broken off after the request had gone.
            error.usage = self._unreported(request, error.usage) if error.usage else usage
            raise
        public = self._provider.public
        return Answer(
            choice.action,
            choice.thought and public(choice.thought, LONGEST_THOUGHT),
            choice.weights,
            usage,
            memory=choice.notes and public(choice.notes, LONGEST_NOTES),
            sets_memory=choice.notes is not None,
            say=choice.say and public(choice.say, LONGEST_MESSAGE),
        )

    def _usage(self, request: dict[str, Any], document: dict[str, Any]) -> Usage:
        named = at(document, "model")
        model = self._provider.public(named, LONGEST_MODEL_NAME) if isinstance(named, str) else None
        usage = read_usage(self.spec, document, model)
        self._tier = read_tier(document) if usage.tokens else self._tier
        # An error that reports no usage is not billed.
        return usage if error_in(document) else self._unreported(request, usage)

    def _unreported(self, request: dict[str, Any], usage: Usage) -> Usage:
        self._dearest_call = max(self._dearest_call, usage.cost_usd or 0)
        return unreported(self.spec, request, usage, self._dearest_call, self._tier)
