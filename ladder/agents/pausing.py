"""Pauses, resumes and retires entrants. Matches that have begun are played out all the same."""

from django.db.models import Q, QuerySet

from pokeladder.battle.base.errors import UserError
from pokeladder.ladder.models import LONGEST_LINE, Entrant

NO_REASON = "No reason was given."


def clean_line(typed: str, what: str) -> str:
    line = " ".join(typed.split())
    if len(line) > LONGEST_LINE or not line.isprintable():
        raise UserError(f"{what} is one line of up to {LONGEST_LINE} printable characters.")
    return line


def _reason(typed: str) -> str:
    return clean_line(typed, "A reason") or NO_REASON


def control(entrant: Entrant, action: str, reason: str = "") -> None:
    """For its owner."""
    entrants = Entrant.objects.filter(pk=entrant.pk)
    match action:
        case "pause":
            entrants.update(paused=True, pause_reason=_reason(reason))
        case "resume" if entrant.operator_pause:
            raise UserError(f"The operator has paused {entrant}, and only they can resume it.")
        case "resume":
            resume(entrant)
        case "retire":
            entrants.update(retired=True)
        case _:
            raise UserError("An entrant can be paused, resumed or retired.")


def resume(entrant: Entrant) -> None:
    """Lifts its owner's pause, or the one that its forfeits brought."""
    paused = with_earlier_versions(entrant).filter(paused=True)
    paused.update(paused=False, pause_reason="", forfeits_in_a_row=0)


def pause_as_operator(entrants: QuerySet[Entrant], reason: str) -> None:
    entrants.update(operator_pause=_reason(reason))


def resume_as_operator(entrant: Entrant) -> None:
    """Lifts the operator's own pause if there is one, and then an owner's stays."""
    if entrant.operator_pause:
        with_earlier_versions(entrant).update(operator_pause="")
    else:
        resume(entrant)


def with_earlier_versions(entrant: Entrant) -> QuerySet[Entrant]:
    """On its ladder. They share its pauses, which would come back if the agent went back to one."""
    earlier = Q(agent=entrant.agent_id, ladder=entrant.ladder_id, superseded=True)
    return Entrant.objects.filter(Q(pk=entrant.pk) | (Q() if entrant.superseded else earlier))


def carry_over(old: Entrant, new: Entrant) -> None:
    """What a person has stopped stays stopped. Forfeits were the old version's own."""
    entrants = Entrant.objects.filter(pk=new.pk)
    if old.is_paused_by_owner:
        entrants.update(paused=True, pause_reason=old.pause_reason or NO_REASON)
    if old.operator_pause:
        entrants.update(operator_pause=old.operator_pause)
    if old.retired:
        entrants.update(retired=True)
