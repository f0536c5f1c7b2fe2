import argparse
import asyncio

from pokeladder.battle.base.errors import UserError
from pokeladder.battle.rules.rules import DEFAULT_FORMAT
from pokeladder.battle.rules.talk import MODES
from pokeladder.bots.hosting.baselines import baseline_id
from pokeladder.bots.models.spec import ModelSpec
from pokeladder.bots.reference import REFERENCE_BOTS
from pokeladder.bots.remote.checkup import Checkup
from pokeladder.bots.remote.protocol import DEFAULT_GAMES_AT_ONCE, MOST_GAMES_AT_ONCE
from pokeladder.ladder.config.limits import MOST_DOLLARS, MOST_GAMES
from pokeladder.server.startup import database_errors, open_site
from pokeladder.terminal.agent_arguments import (
    check_url,
    read_model,
    require_url,
    signing_secret,
    try_model,
)
from pokeladder.terminal.console import add_json_argument, describe_checkup, note, number, report
from pokeladder.terminal.model_files import is_model_file

LIMITS = ("games_at_once", "dollar_cap", "game_cap")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("name", metavar="NAME", help="as shown on the leaderboard")
    parser.add_argument(
        "agent", metavar="AGENT", help="an endpoint's URL, a model's FILE.toml, or a bot"
    )
    parser.add_argument(
        "--ladder", default=DEFAULT_FORMAT, metavar="SLUG", help="(default: %(default)s)"
    )
    parser.add_argument(
        "--games-at-once",
        type=number(int, 1, MOST_GAMES_AT_ONCE),
        metavar="N",
        help=f"(default: {DEFAULT_GAMES_AT_ONCE})",
    )
    parser.add_argument(
        "--dollar-cap",
        type=number(float, 0, MOST_DOLLARS),
        metavar="DOLLARS",
        help="the most that it may spend in all; if it costs money, it needs a cap past placement",
    )
    parser.add_argument(
        "--game-cap",
        type=number(int, 0, MOST_GAMES),
        metavar="N",
        help="the most games that it may play in all; one of unknown cost needs this cap",
    )
    parser.add_argument("--talk", choices=MODES, help="on a 2v2 ladder (default: free)")
    parser.add_argument(
        "--partner", metavar="NAME", help="there, a bot or a registered agent for the second seat"
    )
    parser.epilog = (
        "Registering the same NAME and AGENT again resumes it, changes a cap or adds a ladder."
    )
    add_json_argument(parser)


def run(arguments: argparse.Namespace) -> int:
    bot = (
        arguments.agent if arguments.agent in REFERENCE_BOTS else baseline_id(arguments.agent) or ""
    )
    model = read_model(arguments.agent) if is_model_file(arguments.agent) else None
    url = "" if bot or model else require_url(arguments.agent)
    open_site()
    with database_errors():
        return _register(arguments, bot, url, model)


def _register(
    arguments: argparse.Namespace, bot: str, url: str, model: tuple[ModelSpec, str] | None
) -> int:
    from django.db import transaction

    from pokeladder.ladder.agents import lifecycle
    from pokeladder.ladder.agents.backends import check_cap, set_backend
    from pokeladder.ladder.agents.partners import check_team, find_partner
    from pokeladder.ladder.models import Agent, Ladder

    name = lifecycle.clean_name(arguments.name)
    ladder = Ladder.objects.filter(slug=arguments.ladder).first()
    if ladder is None:
        slugs = ", ".join(Ladder.objects.values_list("slug", flat=True))
        raise UserError(
            f"There is no ladder called {arguments.ladder!r}. There is: {slugs}. "
            "`pokeladder ladders create` opens another."
        )
    agent = Agent.objects.filter(name_key=name.casefold()).first()
    if agent and ((agent.bot, agent.url) != (bot, url) or (model and agent.owner_id)):
        raise UserError(f"Another agent is already registered as {agent.name!r}.")
    partner = find_partner(arguments.partner or "", None)
    if agent and (arguments.talk not in (None, agent.mode) or partner not in (None, agent.partner)):
        raise UserError(f"{agent}'s partner and talk mode are fixed. Give this team another NAME.")

    secret, checkup = agent.signing_secret if agent else signing_secret(), Checkup([])
    if model:
        standing_cap = agent.dollar_cap if agent else None
        check_cap(model[0], standing_cap if arguments.dollar_cap is None else arguments.dollar_cap)
        checkup = asyncio.run(try_model(*model, ladder.setup))
    elif url:
        checkup = asyncio.run(check_url(url, secret, ladder.setup))
    if not checkup.passed:
        raise UserError(f"The agent failed its check.\n{describe_checkup(checkup)}")
    if checkup.findings:
        note(describe_checkup(checkup))

    with transaction.atomic():
        agent = agent or lifecycle.register(
            name, [], url=url, bot=bot, talk=arguments.talk or "", partner=partner
        )
        agent.ladders.add(ladder)
        agent.signing_secret = secret
        limits = [name for name in LIMITS if getattr(arguments, name) is not None]
        for limit in limits:
            setattr(agent, limit, getattr(arguments, limit))
        agent.save(update_fields=["signing_secret", *limits])
        if model:
            set_backend(agent, *model)
        check_team(agent, agent.ladders.all())
        lifecycle.record_checkup(agent.pk, agent.address, checkup)
        lifecycle.resume(agent.entrants.all())
        agent.refresh_from_db()
        agent.entrants.filter(ladder=ladder, superseded=False).update(retired=False)
        if agent.status != Agent.Status.READY:
            raise UserError(
                f"{name} has entered {lifecycle.NEW_VERSIONS_A_DAY} versions in 24 hours."
            )

    entrant = agent.entrants.get(ladder=ladder, superseded=False)
    text = f"{entrant} is entered on {ladder.slug}, and plays while `pokeladder up` runs."
    document = {
        "name": agent.name,
        "version": agent.version or None,
        "ladder": ladder.slug,
        "entrant": entrant.pk,
        "signing_secret": secret if url else None,
    }
    report(arguments, document, f"{text}\nSigning secret: {secret}" if url else text)
    return 0
