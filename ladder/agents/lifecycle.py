"""An agent's life once it is registered: checked, entered, out of reach, back again."""

from dataclasses import asdict
from datetime import timedelta

from django.db import transaction
from django.db.models import Q
from django.utils import timezone

from pokeladder.battle.base.errors import UserError
from pokeladder.battle.play.agent import Refused, Unreachable
from pokeladder.battle.showdown import engines
from pokeladder.bots.remote.checkup import TEAM_NOT_USED, Checkup
from pokeladder.ladder.agents.entering import unlocked_ladders
from pokeladder.ladder.agents.partners import entrant_version
from pokeladder.ladder.agents.pausing import carry_over
from pokeladder.ladder.agents.proof import required_proof
from pokeladder.ladder.agents.rosters import current_rosters, version_with
from pokeladder.ladder.models import Agent, Backend, Competition, Entrant, Ladder, Match, Roster
from pokeladder.ladder.results.fitting import mark_stale
from pokeladder.ladder.scheduling.budget import record_unrated
from pokeladder.ladder.scheduling.eligibility import open_waits
from pokeladder.ladder.scheduling.placement import queue_placement

NEW_VERSIONS_A_DAY = 5
SOONEST_RETRY = timedelta(seconds=2)
LATEST_RETRY = timedelta(minutes=5)
LONGEST_KNOCKING = timedelta(days=7)
LONGEST_RECHECKING = timedelta(hours=24)


@transaction.atomic
def request_check(agent: Agent) -> None:
    Agent.objects.filter(pk=agent.pk).update(left_alone_until=None)
    if agent.is_inbound:
        # We cannot call it, and a sample game would use up one of those that it comes for.
        record_hello(agent.pk, None, checked=True)
    else:
        _set_status(_lock(agent.pk), Agent.Status.CHECKING)


def ladders_to_check(agent: Agent) -> list[Ladder]:
    """Those on which it could still play; or, with none, its first."""
    left = agent.entrants.filter(retired=True, superseded=False).values("ladder")
    ladders = agent.ladders.order_by("pk")
    playable = ladders.filter(engine__in=engines.installed()).exclude(pk__in=left)
    return list(playable.exclude(competition__stage=Competition.Stage.ENDED) or ladders[:1])


@transaction.atomic
def record_checkup(agent_id: int, address: str, checkup: Checkup) -> None:
    agent = _lock(agent_id)
    record_unrated(agent_id, checkup.cost_usd)
    if agent.address != address:
        return  # Changed while we were checking; the new one gets its own check.
    agent.findings = [asdict(finding) for finding in checkup.findings]
    is_recent = timezone.now() - agent.status_since < LONGEST_RECHECKING
    agent.awaits_its_server = checkup.was_away and is_recent
    agent.save(update_fields=["findings", "awaits_its_server"])
    if checkup.passed:
        record_hello(agent_id, checkup.version, checked=True)
        agent.entrants.exclude(last_fault="").update(last_fault="")
    else:
        _set_status(agent, Agent.Status.FAILED_CHECK)


@transaction.atomic
def record_hello(agent_id: int, version: str | None, *, checked: bool = False) -> None:
    """The agent is up, and runs `version`; with none, the one that it last named."""
    agent = _lock(agent_id)
    if agent.closed == Agent.Closed.DELETED:
        return
    agent.answered_at = timezone.now()
    agent.save(update_fields=["answered_at"])
    if not checked and not _has_passed_its_check(agent):
        _set_status(agent, Agent.Status(agent.status))
        return
    own = agent.version if version is None else version
    partner, has_changed = agent.partner, own != agent.version
    version = entrant_version(own, partner.version if partner else None)
    if agent.is_inbound and has_changed and not agent.version and not _has_begun_a_match(agent):
        # It was entered before it could say which version it runs.
        for entrant in agent.entrants.select_related("roster"):
            agent.entrants.filter(pk=entrant.pk).update(
                version=version_with(version, entrant.roster)
            )
    # A check that was asked for before a competition's deadline counts, however late we make it.
    was_asked = agent.status == Agent.Status.CHECKING
    ladders = unlocked_ladders(agent, agent.status_since if was_asked else timezone.now())
    if _is_one_version_too_many(agent, version, ladders):
        _set_status(agent, Agent.Status.TOO_MANY_VERSIONS)
        return
    agent.version = own
    agent.save(update_fields=["version"])
    _set_status(agent, Agent.Status.READY)
    _enter(agent, ladders)
    for team in agent.teams.filter(status=Agent.Status.READY) if has_changed else ():
        record_hello(team.pk, None)


def record_new_teams(agent_id: int) -> None:
    """They make a new entrant at once; or, if a check is due, when it has passed."""
    agent = _lock(agent_id)
    if not _has_passed_its_check(agent):
        return
    ladders = unlocked_ladders(agent, timezone.now())
    if _is_one_version_too_many(agent, agent.version, ladders):
        raise UserError(
            f"Other teams are a new version, and {agent} has had {NEW_VERSIONS_A_DAY} in 24 hours."
        )
    _enter(agent, ladders)


def _versions(
    agent: Agent, version: str, ladders: list[Ladder]
) -> dict[Ladder, tuple[str, Roster | None]]:
    """What that version is called on each of these ladders, with its teams there."""
    rosters = current_rosters(agent)
    return {
        ladder: (version_with(version, rosters.get(ladder.pk)), rosters.get(ladder.pk))
        for ladder in ladders
    }


def _enter(agent: Agent, ladders: list[Ladder]) -> None:
    """Makes what it runs now its entrant on each of these ladders."""
    own, partner = agent.version, agent.partner
    versions = _versions(agent, entrant_version(own, partner.version if partner else None), ladders)
    current = Q(pk__in=[])
    for ladder, (version, _) in versions.items():
        current |= Q(ladder=ladder, version=version)
    others = agent.entrants.filter(ladder__in=ladders).exclude(current)
    replaced = {e.ladder_id: e for e in others.filter(superseded=False)}
    if replaced:
        # Only an agent's current version holds a rank. The ladders are locked before the entrants.
        mark_stale(Ladder.objects.filter(pk__in=[ladder.pk for ladder in ladders]))
        others.update(superseded=True)
    agent.entrants.filter(current).update(superseded=False)
    backends = {
        "backend": agent.backends.filter(version=own).first(),
        "partner_backend": partner and partner.backends.filter(version=partner.version).first(),
    }
    for ladder, (version, roster) in versions.items():
        # Or naming a new version would put it back in the fit.
        out = agent.entrants.filter(ladder=ladder).exclude(excluded="").last()
        inherited = {"excluded": out.excluded if out else "", "roster": roster}
        entrant, created = Entrant.objects.get_or_create(
            agent=agent, ladder=ladder, version=version, defaults=backends | inherited
        )
        if ladder.pk in replaced:
            carry_over(replaced[ladder.pk], entrant)
        if created:
            queue_placement(entrant)


@transaction.atomic
def record_unused_team(agent_id: int) -> None:
    """Tells its owner beside its check's findings, since it may have sent no team at that time."""
    agent = _lock(agent_id)
    if not any(TEAM_NOT_USED.message in finding["message"] for finding in agent.findings):
        agent.findings.append(asdict(TEAM_NOT_USED))
        agent.save(update_fields=["findings"])


@transaction.atomic
def record_unreachable(agent_id: int, error: Unreachable) -> None:
    agent = _lock(agent_id)
    if agent.closed == Agent.Closed.DELETED:
        return  # The error may name the address that has just been erased.
    until = timezone.now() + timedelta(seconds=error.retry_after)
    agent.left_alone_until = max(until, agent.left_alone_until or until)
    agent.save(update_fields=["left_alone_until"])
    if not _has_passed_its_check(agent):
        _set_status(agent, Agent.Status(agent.status), agent.problem)
    elif _is_long_gone(agent):
        given_up = f"After {LONGEST_KNOCKING.days} days away, it is no longer called."
        _set_status(agent, Agent.Status.FAILED_CHECK, f"{given_up} Check it again. {error}")
    else:
        away = Agent.Status.REFUSED if isinstance(error, Refused) else Agent.Status.UNREACHABLE
        _set_status(agent, away, str(error))


@transaction.atomic
def try_model_again(agent_id: int, address: str) -> None:
    """Only a real decision shows that a provider is back, so the waiting games go first.

    Until one of them is answered, it stays away and begins no match.
    """
    agent = _lock(agent_id)
    if agent.address != address or not agent.backend:
        return
    current = agent.entrants.filter(
        backend=agent.backend, partner_backend=agent.partner.backend if agent.partner else None
    )
    waiting = Match.objects.filter(begun=True, state__in=Match.UNPLAYED).filter(
        Q(first__in=current) | Q(second__in=current)
    )
    if agent.status not in Agent.AWAY or not waiting.exists():
        record_hello(agent_id, agent.backend.version)
        return
    agent.answered_at = timezone.now()
    agent.save(update_fields=["answered_at"])
    _set_status(agent, Agent.Status(agent.status), agent.problem)


def record_answer(backend: Backend) -> None:
    if Agent.objects.filter(backend=backend, status__in=Agent.AWAY).exists():
        record_hello(backend.agent_id, backend.version)


def _lock(agent_id: int) -> Agent:
    return Agent.objects.select_for_update(no_key=True).get(pk=agent_id)


def _has_passed_its_check(agent: Agent) -> bool:
    return agent.status not in (Agent.Status.CHECKING, Agent.Status.FAILED_CHECK)


def _has_begun_a_match(agent: Agent) -> bool:
    return Match.objects.filter(Q(first__agent=agent) | Q(second__agent=agent), begun=True).exists()


def _is_long_gone(agent: Agent) -> bool:
    """By now its address may well be someone else's."""
    is_hosted = agent.backend and agent.backend.spec.is_hosted
    if not required_proof(agent) or is_hosted or agent.is_inbound:
        return False
    return agent.status in Agent.AWAY and timezone.now() - agent.status_since > LONGEST_KNOCKING


def _is_awaited(agent: Agent) -> bool:
    """Whether it has failed its check, but another check or a begun match waits for its server."""
    if agent.status != Agent.Status.FAILED_CHECK:
        return False
    waits = open_waits().filter(entrant__agent=agent)
    return agent.awaits_its_server or (bool(agent.url) and waits.exists())


def _is_one_version_too_many(agent: Agent, version: str, ladders: list[Ladder]) -> bool:
    names = {name for name, _ in _versions(agent, version, ladders).values()}
    if names <= set(agent.entrants.values_list("version", flat=True)):
        return False
    today = agent.entrants.filter(created_at__gt=timezone.now() - timedelta(days=1))
    return today.values("version").distinct().count() >= NEW_VERSIONS_A_DAY


def _set_status(agent: Agent, status: Agent.Status, problem: str = "") -> None:
    now = timezone.now()
    if agent.status != status:
        agent.status, agent.status_since = status, now
    agent.problem = problem
    if status in (*Agent.AWAY, Agent.Status.TOO_MANY_VERSIONS) or _is_awaited(agent):
        # The longer it has been away, the less often we knock.
        delay = min(max((now - agent.status_since) / 10, SOONEST_RETRY), LATEST_RETRY)
        agent.contact_at = max(now + delay, agent.left_alone_until or now)
    else:
        agent.contact_at = now if status == Agent.Status.CHECKING else None
    agent.save(update_fields=["status", "status_since", "problem", "contact_at"])
