import argparse
import asyncio
from collections.abc import Callable
from dataclasses import replace
from math import inf
from typing import Any

from django.conf import settings

from pokeladder.battle.base.errors import UserError
from pokeladder.battle.rules.rules import DEFAULT_FORMAT
from pokeladder.battle.rules.talk import MODES
from pokeladder.battle.rules.teams import all_notes, read_team_files
from pokeladder.bots.kinds import BotKind, CommandKind, EndpointKind, ModelKind
from pokeladder.bots.models.holds import Hold
from pokeladder.bots.remote.checkup import Checkup
from pokeladder.ladder.config.limits import MOST_DOLLARS, MOST_GAMES
from pokeladder.server.startup import open_site
from pokeladder.terminal.agent_arguments import check, served_kind
from pokeladder.terminal.console import add_at_once_argument, describe_checkup, note, number, report
from pokeladder.terminal.rule_arguments import add_team_argument

LIMITS = ("games_at_once", "dollar_cap", "game_cap")
NO_CAP = "none"
INBOUND = "inbound"


def _or_none(parse: Callable[[str], float]) -> Callable[[str], float | str]:
    return lambda text: NO_CAP if text.lower() == NO_CAP else parse(text)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("name", metavar="NAME", help="as shown on the leaderboard")
    parser.add_argument(
        "agent",
        metavar="AGENT",
        help=f"an endpoint's URL, a model's FILE.toml, a bot, or `{INBOUND}` if it connects to us",
    )
    parser.add_argument(
        "--ladder", default=DEFAULT_FORMAT, metavar="SLUG", help="(default: %(default)s)"
    )
    add_at_once_argument(parser, remark="; 1 if it is inbound")
    # So that registering again keeps what it had.
    parser.set_defaults(games_at_once=None)
    parser.add_argument(
        "--dollar-cap",
        type=_or_none(number(float, 0, MOST_DOLLARS)),
        metavar="DOLLARS",
        help="the most that it may spend in all; if it costs money, it needs a cap past 40 games",
    )
    parser.add_argument(
        "--game-cap",
        type=_or_none(number(int, 0, MOST_GAMES)),
        metavar="N",
        help="the most games that it may play in all; one of unknown cost needs this cap",
    )
    parser.add_argument("--talk", choices=MODES, help="on a 2v2 ladder (default: free)")
    parser.add_argument(
        "--partner", metavar="NAME", help="there, a bot or a registered agent for the second seat"
    )
    add_team_argument(parser, "--team", "its teams, in place of any that it had")
    parser.add_argument("--rotate", action="store_true", help="give an inbound agent a new URL")
    parser.epilog = (
        "Registering the same NAME and AGENT again resumes it on that ladder, changes a cap or "
        f"adds a ladder. A cap of `{NO_CAP}` removes it."
    )


def run(arguments: argparse.Namespace) -> None:
    kind = None if arguments.agent == INBOUND else served_kind(arguments.agent)
    if isinstance(kind, CommandKind):
        raise UserError(
            f"The site runs no commands. Register NAME {INBOUND}, and use `pokeladder connect`."
        )
    if kind and arguments.rotate:
        raise UserError(f"--rotate is for an {INBOUND} agent.")
    open_site()
    from django.db import transaction

    from pokeladder.ladder.agents import entering, inbound, lifecycle, pausing, registration
    from pokeladder.ladder.agents.backends import check_cap
    from pokeladder.ladder.agents.partners import find_partner
    from pokeladder.ladder.forms.teams import read_teams
    from pokeladder.ladder.models import Agent, Ladder, competition_on
    from pokeladder.ladder.scheduling.budget import record_unrated, spent
    from pokeladder.ladder.scheduling.reserving import record_calls
    from pokeladder.ladder.templatetags.figures import moment

    name = registration.clean_name(arguments.name)
    ladder = Ladder.objects.filter(slug=arguments.ladder).first()
    if ladder is None:
        slugs = ", ".join(Ladder.objects.values_list("slug", flat=True))
        raise UserError(
            f"There is no ladder called {arguments.ladder!r}. There is: {slugs}. "
            "`pokeladder ladders create` opens another."
        )
    bot = kind.bot if isinstance(kind, BotKind) else ""
    url = kind.url if isinstance(kind, EndpointKind) else ""
    model = (kind.spec, kind.key) if isinstance(kind, ModelKind) else None
    agent = Agent.objects.filter(name_key=name.casefold()).first()
    if agent and (
        agent.closed
        or (agent.bot, agent.url, agent.is_inbound) != (bot, url, not kind)
        or ((model or not kind) and agent.owner_id)
    ):
        raise UserError(f"Another agent is already registered as {agent.name!r}.")
    if not (agent and ladder in agent.ladders.all()) and (shut := entering.closed(ladder)):
        # Before the check, which costs money.
        raise UserError(shut)
    partner = find_partner(arguments.partner or "", None)
    if agent and (arguments.talk not in (None, agent.mode) or partner not in (None, agent.partner)):
        raise UserError(f"{agent}'s partner and talk mode are fixed. Give this team another NAME.")

    teams = {ladder: read_teams(ladder, read_team_files(arguments.team))} if arguments.team else {}
    for line in all_notes(teams.get(ladder, [])):
        note(line)

    fields: dict[str, Any] = {n: v for n in LIMITS if (v := getattr(arguments, n)) is not None}
    fields |= {name: None for name, value in fields.items() if value == NO_CAP}
    if isinstance(kind, EndpointKind):
        fields["signing_secret"] = agent.signing_secret if agent else kind.secrets[0]
        kind = replace(kind, secrets=[fields["signing_secret"]])
    if not kind and not agent:
        fields = {"is_inbound": True, "games_at_once": inbound.GAMES_AT_ONCE} | fields
    cap = fields.get("dollar_cap", agent and agent.dollar_cap)
    # Before the check, which costs money.
    if model:
        check_cap(model[0], cap)
    if not bot:
        game_cap = fields.get("game_cap", agent and agent.game_cap)
        entering.require_a_cap([ladder], game_cap, cap, is_model=bool(model))
    hold = Hold(inf if cap is None else cap - (spent(agent) + agent.reserved_usd if agent else 0))
    with hold.in_force():
        checkup = asyncio.run(check(kind, ladder.setup)) if kind else Checkup([])
    if not checkup.passed:
        if agent:
            record_unrated(agent.pk, checkup.cost_usd)
        raise UserError(f"The agent failed its check.\n{describe_checkup(checkup)}")
    if checkup.findings:
        note(describe_checkup(checkup))

    with transaction.atomic():
        if agent:
            agent = registration.change(
                agent,
                fields,
                ladders=[*agent.ladders.all(), ladder],
                model=model,
                teams=teams,
                check=bool(teams),
                by_operator=True,
            )
        else:
            fields |= {"talk": arguments.talk or "", "partner": arguments.partner or ""}
            agent = registration.register(
                name, [ladder], url=url, bot=bot, model=model, teams=teams, **fields
            )
        if agent.backend:
            record_calls(agent.backend, hold)
        lifecycle.record_checkup(agent.pk, agent.address, checkup)
        agent.refresh_from_db()
        if agent.status != Agent.Status.READY:
            raise UserError(
                f"{name} has entered {lifecycle.NEW_VERSIONS_A_DAY} versions in 24 hours."
            )
        entrant = agent.entrants.get(ladder=ladder, superseded=False)
        pausing.resume(entrant)
        pausing.with_earlier_versions(entrant).update(retired=False, operator_pause="")

    secret = fields.get("signing_secret")
    text = f"{entrant} is entered on {ladder.slug}, and plays while `pokeladder up` runs."
    document: dict[str, object] = {
        "name": agent.name,
        "version": (entrant.version if entrant.roster else agent.version) or None,
        "ladder": ladder.slug,
        "entrant": entrant.pk,
        "signing_secret": secret,
    }
    if competition := competition_on(ladder):
        how = "was locked" if competition.is_locked else "locks and begins to play"
        text = (
            f"{entrant} is entered in {ladder.slug}, and {how} at {moment(competition.locks_at)}."
        )
    if url:
        text += f"\nSigning secret: {secret}"
    if not kind:
        if not (site := inbound.running_site()) and not settings.PUBLIC_URL:
            note(
                "The site is not running, so this URL has the usual port. Change it to the site's."
            )
        document["connect_url"] = inbound.issue_url(agent, site, rotate=arguments.rotate)
        text += f"\nIts connect URL, which is a secret: {document['connect_url']}"
    report(arguments, document, text)
