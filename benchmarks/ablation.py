"""The trainer on a sample of the situations, with each stage switched off in turn.

python -m benchmarks.ablation MODEL.toml [--sample N] [--sheets shown|hidden]

A prompt that several set-ups share is sent once, so that they differ by their stages alone.
"""

import argparse
import asyncio
from contextlib import aclosing
from pathlib import Path

import aiohttp

from pokeladder.battle.play.agent import AgentFault, Answer
from pokeladder.battle.play.asking import Decision
from pokeladder.battle.showdown.simulator import Simulator
from pokeladder.battle.situations.posing import observe, pose
from pokeladder.battle.situations.scoring import change, score
from pokeladder.battle.situations.suite import SHEETS, select
from pokeladder.bots.arguments import local_guard
from pokeladder.bots.harnesses.player import Model
from pokeladder.bots.models.files import read_model_file
from pokeladder.bots.models.problem import Problem
from pokeladder.bots.models.provider import Provider
from pokeladder.bots.models.spec import STAGES, TRAINER_DEFAULTS, ModelSpec, parse_spec

# So long that no stage is cut.
DEADLINE_SECONDS = 3600
SET_UPS: dict[str, dict[str, object]] = {
    "every stage": {"harness": "trainer"},
    **{f"without `{stage}`": {"harness": "trainer", "without": stage} for stage in STAGES},
    "the `plain` harness": {"harness": "plain"},
}


class _Remembering(Model):
    replies: dict[str, Answer | AgentFault] = {}

    async def choose(self, problem: Problem, seconds: float) -> Answer:
        if (key := repr(problem)) not in self.replies:
            try:
                self.replies[key] = await super().choose(problem, seconds)
            except AgentFault as fault:
                self.replies[key] = fault
        if isinstance(reply := self.replies[key], AgentFault):
            raise reply
        return reply


def _model(session: aiohttp.ClientSession, spec: ModelSpec, key: str, name: str) -> Model:
    shared = spec.model_dump(exclude={"gate", "gate_threshold", *TRAINER_DEFAULTS})
    spec = parse_spec(shared | SET_UPS[name])
    return _Remembering(Provider(session, spec, key), spec, priced=False)


def _report(runs: dict[str, dict[str, Decision]]) -> None:
    print("| set-up | right | fixed | spoiled | unanswered | calls a situation |")
    print("| --- | ---: | ---: | ---: | ---: | ---: |")
    for name, answers in runs.items():
        scored, changed = score(answers), change(runs["every stage"], answers)
        calls = sum((d.usage and d.usage.calls) or 0 for d in answers.values()) / len(answers)
        cells = [len(changed.fixed), len(changed.spoiled), scored.unanswered, f"{calls:.1f}"]
        print(f"| {name} | {scored} | {' | '.join(map(str, cells))} |", flush=True)


async def measure(arguments: argparse.Namespace) -> None:
    spec, key = read_model_file(Path(arguments.model))
    runs: dict[str, dict[str, Decision]] = {name: {} for name in SET_UPS}
    sample, chance = select(sample=arguments.sample), 0.0
    async with aclosing(await Simulator.start()) as simulator, local_guard().session() as session:
        players = {name: _model(session, spec, key, name).player(name, None) for name in SET_UPS}
        for count, situation in enumerate(sample, 1):
            seen = (await observe(simulator, situation, arguments.sheets))[situation.side]
            for name, player in players.items():
                runs[name][situation.id] = (await pose(player, seen, DEADLINE_SECONDS)).decision
            chance += len(situation.accepted) / len(situation.proof)
            # Each time, since a slow model may be stopped early.
            _report(runs)
            print(f"By chance: {chance:.1f} of {count}.\n", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model")
    parser.add_argument("--sample", type=int, default=40)
    parser.add_argument("--sheets", choices=SHEETS, default="hidden")
    asyncio.run(measure(parser.parse_args()))


if __name__ == "__main__":
    main()
