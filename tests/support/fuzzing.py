"""Fills a site with things for generated requests to find. Run: python -m tests.support.fuzzing"""

import asyncio
import json
from contextlib import aclosing

from pokeladder.battle.showdown.simulator import Simulator
from pokeladder.server.startup import open_site
from tests.support.games import play
from tests.support.providers import KEY


async def _real_games():
    async with aclosing(await Simulator.start()) as simulator:
        return {
            "p1": await play(simulator, "max-damage", "random"),
            "p2": await play(simulator, "random", "max-damage"),
        }


def fill():
    open_site()
    from django.contrib.auth.models import User

    from pokeladder.bots.models.spec import parse_spec
    from pokeladder.ladder.accounts.tokens import issue_token
    from pokeladder.ladder.agents import registration
    from pokeladder.ladder.models import Game, Ladder
    from tests.support.lanes import enter
    from tests.support.records import record_matches

    ladder, owner = Ladder.objects.get(), User.objects.create_user("misty")
    entrant = enter(ladder, "endpoint", owner=owner)
    registration.change(entrant.agent, {"url": "https://agent.test/"})
    record_matches(asyncio.run(_real_games()), entrant, [True, False])
    spec = parse_spec({"base_url": "https://model.test/v1", "model": "mini"})
    return {
        "token": issue_token(owner),
        "slug": ladder.slug,
        "game": Game.objects.earliest("number").pk,
        "entrant": entrant.pk,
        "endpoint": entrant.agent_id,
        "model": registration.register("model", [ladder], owner=owner, model=(spec, KEY)).pk,
    }


if __name__ == "__main__":
    print(json.dumps(fill()))
