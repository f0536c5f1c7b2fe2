"""Says in plain words what an entrant is doing, or why it is not playing."""

from dataclasses import dataclass, replace
from datetime import timedelta
from typing import Literal

from django.utils import timezone

from pokeladder.battle.showdown import engines
from pokeladder.ladder.agents.lifecycle import NEW_VERSIONS_A_DAY
from pokeladder.ladder.agents.pausing import NO_REASON
from pokeladder.ladder.models import Agent, Competition, Entrant, competition_on
from pokeladder.ladder.scheduling.budget import GAMES_WITHOUT_A_CAP, cost_kind
from pokeladder.ladder.scheduling.placement import costly_bots_games, is_costly
from pokeladder.ladder.scheduling.progress import Due, Progress, Stop
from pokeladder.ladder.templatetags.figures import dollars, moment


@dataclass(frozen=True, slots=True)
class Activity:
    tone: Literal["busy", "good", "bad", "quiet"]
    label: str
    detail: str


FORFEITED = "A match that has begun is forfeited after waiting 24 hours."
NOT_FORFEITED = "Its games wait, and none is forfeited."

AGENT_ACTIVITIES: dict[str, Activity] = {
    Agent.Status.CHECKING: Activity("busy", "Checking", "It is being tried on sample decisions."),
    Agent.Status.FAILED_CHECK: Activity(
        "bad", "Check failed", "It plays no new matches until it passes a check."
    ),
    Agent.Status.READY: Activity("quiet", "Checked", "It passed its check."),
    Agent.Status.UNREACHABLE: Activity(
        "bad",
        "Unreachable",
        f"Its games are waiting, and resume by themselves when it answers. {FORFEITED}",
    ),
    Agent.Status.REFUSED: Activity(
        "bad",
        "Paused",
        "Its provider refuses its calls, and its owner can see why. Its games resume by themselves "
        f"once that is mended. {FORFEITED}",
    ),
    Agent.Status.TOO_MANY_VERSIONS: Activity(
        "bad",
        "Too many versions",
        f"It has already entered {NEW_VERSIONS_A_DAY} versions in 24 hours. "
        "Its newest starts playing by itself when that is no longer so.",
    ),
}


CONNECTED = Activity("good", "Connected", "It is given matches as it asks for them.")
NOT_CONNECTED = Activity("quiet", "Not connected", "It plays once it connects and asks for a game.")

FIRST_GAMES = f"It has had the {GAMES_WITHOUT_A_CAP} games that need no cap."
# An entrant whose hello has failed is asked again within this.
SKIP_SHOWN = timedelta(seconds=5)

STOP_LABELS: dict[Stop, str] = {
    "precision": "Rated",
    "game_cap": "Game cap",
    "dollar_cap": "Dollar cap",
    "agent_game_cap": "Owner's game cap",
    "no_cap": "Needs a cap",
    "voids": "Incomplete",
    "anchor": "Uncertain anchor",
}


def agent_activity(agent: Agent) -> Activity:
    activity = _agent_activity(agent)
    if activity.detail.endswith((FORFEITED, NOT_FORFEITED)):
        under_way = Competition.objects.filter(stage__in=Competition.UNDER_WAY)
        if competition := under_way.filter(ladder__agents=agent).first():
            return _with_less_patience(activity, competition)
    return activity


def _with_less_patience(activity: Activity, competition: Competition) -> Activity:
    more = f"{competition} waits for less long: see its rules on no-shows."
    return replace(activity, detail=f"{activity.detail} {more}")


def _agent_activity(agent: Agent) -> Activity:
    if agent.closed == Agent.Closed.DELETED:
        return Activity("quiet", "Deleted", "Its owner has deleted it. Its games still count.")
    if agent.closed:
        return Activity("bad", "Stopped", "The operator has disabled its owner's account.")
    if agent.status == Agent.Status.FAILED_CHECK and agent.awaits_its_server:
        detail = "Its server did not answer. It is checked again by itself, for 24 hours."
        return Activity("bad", "Check failed", detail)
    if agent.status == Agent.Status.UNREACHABLE and agent.backend and agent.backend.spec.is_hosted:
        detail = f"Its provider is down, or limits its rate. {NOT_FORFEITED}"
        return Activity("busy", "Paused", detail)
    if agent.is_inbound and agent.status == Agent.Status.READY:
        return CONNECTED if agent.presences.exists() else NOT_CONNECTED
    return AGENT_ACTIVITIES[agent.status]


def pause_activity(entrant: Entrant) -> Activity:
    if entrant.paused_by == "site":
        return Activity(
            "bad", "Paused", "It forfeited two games in a row. Its owner can resume it."
        )
    by = "The operator" if entrant.operator_pause else "Its owner"
    reason = entrant.operator_pause or entrant.pause_reason
    why = "" if reason in ("", NO_REASON) else f" The reason given: “{reason}”"
    tone: Literal["bad", "quiet"] = "bad" if entrant.operator_pause else "quiet"
    return Activity(tone, "Paused", f"{by} has paused it. Begun matches are played out.{why}")


def entrant_activity(progress: Progress, due: list[Due]) -> Activity:
    """`due` are the matches that are due on its ladder."""
    entrant, stopped = progress.entrant, progress.stopped
    competition = competition_on(entrant.ladder)
    own = [match for match in due if entrant.pk in (match.first, match.second)]
    if entrant.agent.closed and not entrant.excluded:
        return agent_activity(entrant.agent)
    if progress.held_by_cap:
        held = Activity(
            "bad",
            STOP_LABELS["dollar_cap"],
            "Its next call could pass its owner's dollar cap. A match that has begun waits for a "
            "higher cap, and is forfeited after 24 hours.",
        )
        return _with_less_patience(held, competition) if competition else held
    if entrant.excluded:
        detail = "The operator has taken its games out of the ratings, and it plays no new match."
        return Activity("bad", "Out of the fit", f"{detail} The reason given: {entrant.excluded}")
    if entrant.superseded:
        return Activity("quiet", "Superseded", "The agent now runs another version.")
    if entrant.retired:
        return Activity("quiet", "Retired", "Its owner has retired it. Its games still count.")
    if competition and not own and (idle := _idle_in(competition, progress)):
        return idle
    if entrant.ladder.engine not in engines.installed():
        detail = f"It plays on once the operator installs Showdown {entrant.ladder.engine}."
        return Activity("quiet", "No simulator", detail)
    if entrant.paused_by:
        return pause_activity(entrant)
    if entrant.agent.status != Agent.Status.READY:
        return agent_activity(entrant.agent)
    if (partner := entrant.agent.partner) and partner.status != Agent.Status.READY:
        why = agent_activity(partner).label.lower()
        return Activity("bad", "Waiting", f"It begins no match until {partner} is ready ({why}).")
    presences = entrant.agent.presences.filter(format=entrant.ladder.format)
    is_absent = entrant.agent.is_inbound and not progress.is_fit_to_start and not presences.exists()
    if is_absent and not stopped:
        return NOT_CONNECTED
    if own and entrant.skipped_until and timezone.now() < entrant.skipped_until + SKIP_SHOWN:
        detail = f"Its hello fails, or names another version than {entrant}, which is locked."
        return Activity("bad", "Absent", detail)
    if not progress.is_fit_to_start and not is_absent:
        return Activity("busy", "Resuming", "It begins no match until its held ones move again.")
    if progress.voids and not progress.unplayed and stopped not in (None, "precision"):
        detail = f"Through our failure, {progress.voids} of its matches went void and unrated."
        detail += " The operator can queue them again. " + _why(progress)
        return Activity("bad", STOP_LABELS["voids"], detail.strip())
    if stopped:
        tone: Literal["good", "quiet"] = "good" if stopped == "precision" else "quiet"
        return Activity(tone, STOP_LABELS[stopped], _why(progress))
    if competition and not progress.is_planned:
        return Activity("busy", "Playing", f"It has matches to play in {competition}.")
    if is_costly(entrant) and entrant.games < costly_bots_games():
        detail = f"It is slow, so it plays its first {costly_bots_games()} games a match at a time"
        return Activity("busy", "Playing", f"{detail}, once the other bots have played each other.")
    if entrant.agent.is_reference and not own:
        return Activity("good", "Rated", "It plays whenever an entrant needs it.")
    if left := sum(not match.planned for match in own):
        return Activity("busy", "Playing", f"{left} placement match{'es' * (left > 1)} to go.")
    if entrant.agent.is_reference or progress.margin <= entrant.ladder.target_margin:
        return Activity("busy", "Playing", "It has matches to finish.")
    return Activity("busy", "Playing", "It meets the opponents that tell most about its rating.")


def _idle_in(competition: Competition, progress: Progress) -> Activity | None:
    """For an entrant with no match that is due."""
    if competition.stage == Competition.Stage.ENTRY:
        detail = f"Its version locks, and the qualifier begins, at {moment(competition.locks_at)}."
        is_ready = progress.entrant.agent.status == Agent.Status.READY
        return Activity("good", "Entered", detail) if is_ready else None
    if competition.stage == Competition.Stage.ENDED:
        return Activity("quiet", "Ended", f"{competition} has ended.")
    if progress.is_planned or progress.unplayed:
        return None
    return Activity("quiet", "No match", f"It has no match to play now in {competition}.")


def _why(progress: Progress) -> str:
    entrant, ladder = progress.entrant, progress.entrant.ladder
    match progress.stopped:
        case "precision" if entrant.pk == ladder.anchor_id:
            return "It is the ladder's anchor, and plays when another entrant needs it."
        case "precision":
            return f"It has reached the ladder's precision target of ±{ladder.target_margin:g}."
        case "anchor":
            return (
                "It is measured well against the field. The rest of its interval is the anchor's, "
                "which plays no more; the operator can choose another."
            )
        case "game_cap":
            return f"It has stopped at the ladder's cap of {ladder.game_cap:,} {ladder.unit}s."
        case "dollar_cap":
            room = progress.allowance.booked(entrant.pk) if progress.allowance else 0
            needs = f" It needs {dollars(room)} to be free." if room else ""
            return (
                f"It has stopped: another match would not fit within its owner's dollar cap.{needs}"
            )
        case "agent_game_cap":
            return "It has stopped at its owner's cap on games."
        case "no_cap" if cost_kind(entrant) == "paid":
            return f"{FIRST_GAMES} It costs money, so it plays on only if its owner sets a cap."
        case "no_cap":
            return (
                f"{FIRST_GAMES} Its cost is unknown, so it plays on only if its owner sets a "
                "game cap."
            )
    return ""
