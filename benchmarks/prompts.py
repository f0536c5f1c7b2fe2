"""Prompt tokens a decision, by a llama.cpp server's own tokenizer.

    python -m benchmarks.prompts http://127.0.0.1:8080

`minimax` makes the choices, and each prompt carries notes of the greatest length.
"""

import asyncio
import sys
from contextlib import aclosing
from dataclasses import replace

import aiohttp
import numpy as np

from pokeladder.battle.play.agent import Answer, Player
from pokeladder.battle.play.game import match_fixtures, play_game
from pokeladder.battle.rules.deal import derive, make_deal
from pokeladder.battle.rules.rules import Rules
from pokeladder.battle.rules.setup import prepare
from pokeladder.battle.showdown.simulator import Simulator
from pokeladder.battle.view.observation import Observation
from pokeladder.bots.models.backends import LONGEST_NOTES, Chat
from pokeladder.bots.models.problem import every_action
from pokeladder.bots.models.spec import parse_spec
from pokeladder.bots.reference import minimax, reference_player

GAMES = 20
RULES = (
    Rules("gen9randombattle"),
    Rules("gen9ou"),
    Rules("gen9vgc2025regi"),
    Rules("gen9vgc2025regi", open_sheets=True),
    Rules("gen9championsvgc2026regmb"),
)
NOTES = ("Their lead is faster than mine, so keep the wall healthy. " * 9)[:LONGEST_NOTES]


async def main(server: str) -> None:
    chat, counts = Chat(parse_spec({"provider": "llama.cpp", "model": "any"})), list[int]()

    async def count(observation: Observation) -> Answer:
        messages = chat.request(every_action(replace(observation, memory=NOTES)))["messages"]
        async with session.post("/apply-template", json={"messages": messages}) as reply:
            prompt = (await reply.json())["prompt"]
        async with session.post("/tokenize", json={"content": prompt}) as reply:
            counts.append(len((await reply.json())["tokens"]))
        return Answer(minimax.choose(observation).id)

    players = Player("counter", None, count, builtin=True), reference_player("heuristic")
    async with (
        aclosing(await Simulator.start()) as simulator,
        aiohttp.ClientSession(server) as session,
    ):
        print("| format | decisions a game | median tokens | most |")
        for rules in RULES:
            setup = await prepare(simulator, rules, [])
            counts.clear()
            for secret in (derive("prompts", game) for game in range(GAMES)):
                deal = await make_deal(simulator, setup, secret, secret)
                await play_game(
                    simulator, match_fixtures("m", secret, setup.rules, deal, *players)[0]
                )
            name = f"`{rules.format}`" + ", open sheets" * rules.open_sheets
            print(
                f"| {name} | {len(counts) / GAMES:.0f} "
                f"| {np.median(counts):,.0f} | {max(counts):,} |"
            )


if __name__ == "__main__":
    asyncio.run(main(sys.argv[1]))
