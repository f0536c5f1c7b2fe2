"""Whole VGC games of the trainer on the tournament clock, with a provider that takes 0.5 s a call.

python -m benchmarks.trainer_clock [--games N] [--seconds S]

The provider is a stand-in on loopback, which answers at random. It measures time, and not play.
"""

import argparse
import asyncio
import json
import random
from contextlib import aclosing
from dataclasses import asdict
from statistics import median

from aiohttp import web
from aiohttp.test_utils import TestServer

from pokeladder.battle.play.game import match_fixtures, play_game
from pokeladder.battle.play.log import GameLog
from pokeladder.battle.rules.deal import make_deal
from pokeladder.battle.rules.rules import CLOCKS, Rules
from pokeladder.battle.rules.setup import prepare
from pokeladder.battle.showdown.simulator import Simulator
from pokeladder.bots.arguments import local_guard
from pokeladder.bots.harnesses.player import Model
from pokeladder.bots.models.spec import parse_spec
from pokeladder.bots.reference import reference_player

RULES = Rules("gen9championsvgc2026regmb", **asdict(CLOCKS["tournament"]))


def _provider(seconds: float) -> TestServer:
    dice = random.Random(0)

    async def complete(request: web.Request) -> web.Response:
        fields = (await request.json())["response_format"]["json_schema"]["schema"]["properties"]
        answer: dict[str, object] = {}
        for key, field in fields.items():
            if "items" in field:
                labels = field["items"]["enum"]
                answer[key] = dice.sample(labels, min(len(labels), field["maxItems"]))
            else:
                answer[key] = dice.choice(field.get("enum", ["No reason."]))
        await asyncio.sleep(seconds)
        return web.json_response({"choices": [{"message": {"content": json.dumps(answer)}}]})

    application = web.Application()
    application.router.add_post("/chat/completions", complete)
    return TestServer(application)


def _report(games: list[tuple[GameLog, str]]) -> None:
    asked = [log.asked(side) for log, side in games]
    decisions = [decision for game in asked for decision in game]
    seconds = [decision.latency_ms / 1000 for decision in decisions]
    banks = [sum(decision.latency_ms for decision in game) / 1000 for game in asked]
    stages = [stage for decision in decisions for stage in decision.stages or ()]
    cut = sum(stage.text.startswith(("Cut", "Left out")) for stage in stages)
    calls = sum((decision.usage and decision.usage.calls) or 0 for decision in decisions)
    print(f"{len(games)} games, {sum(log.end == 'win' for log, _ in games)} played to a win")
    print(f"{len(decisions)} decisions, {calls} calls, {cut} stages cut")
    print(f"{sum(decision.source == 'autopilot' for decision in decisions)} autopilots")
    print(f"seconds a decision: median {median(seconds):.1f}, most {max(seconds):.1f}")
    print(f"seconds a game: median {median(banks):.0f}, most {max(banks):.0f}")


async def measure(games: int, seconds: float) -> None:
    async with (
        aclosing(await Simulator.start()) as simulator,
        local_guard().session() as session,
        _provider(seconds) as server,
    ):
        settings = {"base_url": str(server.make_url("")), "model": "any", "harness": "trainer"}
        trainer = (await Model.open(session, parse_spec(settings), "")).player("trainer", None)
        setup, played = await prepare(simulator, RULES, []), []
        for number in range(games // 2):
            secret, foe = f"clock {number}", reference_player("max-damage")
            deal = await make_deal(simulator, setup, secret, secret)
            fixtures = match_fixtures("m", secret, setup.rules, deal, trainer, foe)
            for side, fixture in zip(("p1", "p2"), fixtures, strict=True):
                played.append((await play_game(simulator, fixture), side))
    _report(played)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--games", type=int, default=20)
    parser.add_argument("--seconds", type=float, default=0.5)
    asyncio.run(measure(**vars(parser.parse_args())))
