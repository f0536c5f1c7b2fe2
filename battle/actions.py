"""Every legal choice, read from Showdown's request and written in slot numbers."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Literal

from battle.dex import to_id

Request = dict[str, Any]
Phase = Literal["preview", "move", "switch"]

GIMMICK_LABELS = {"terastallize": "Terastallize", "mega": "Mega Evolve"}
GIMMICK_FLAGS = {"canTerastallize": "terastallize", "canMegaEvo": "mega"}


@dataclass(frozen=True, slots=True)
class Part:
    """What one active slot does."""

    kind: Literal["move", "switch", "pass"]
    slot: int | None = None
    move: str | None = None
    species: str | None = None
    target: int | None = None
    gimmick: str | None = None


@dataclass(frozen=True, slots=True)
class Action:
    id: str
    label: str
    parts: tuple[Part, ...]


def phase_of(request: Request) -> Phase:
    if request.get("teamPreview"):
        return "preview"
    return "switch" if "forceSwitch" in request else "move"


def legal_actions(request: Request) -> list[Action]:
    team = request["side"]["pokemon"]
    if phase_of(request) == "switch":
        return list(_switches(team, reviving=team[0].get("reviving", False)))
    active = request["active"][0]
    return [*_moves(active), *([] if active.get("trapped") else _switches(team, reviving=False))]


def _moves(active: dict[str, Any]) -> Iterator[Action]:
    gimmicks = [gimmick for flag, gimmick in GIMMICK_FLAGS.items() if active.get(flag)]
    for gimmick in (None, *gimmicks):
        for slot, move in enumerate(active["moves"], 1):
            if move.get("disabled"):
                continue
            part = Part("move", slot, move=to_id(move["id"]), gimmick=gimmick)
            if gimmick:
                label = f"{GIMMICK_LABELS[gimmick]} and use {move['move']}"
                yield Action(f"move {slot} {gimmick}", label, (part,))
            else:
                yield Action(f"move {slot}", f"Use {move['move']}", (part,))


def _switches(team: list[dict[str, Any]], reviving: bool) -> Iterator[Action]:
    for slot, pokemon in enumerate(team, 1):
        if not pokemon["active"] and pokemon["condition"].endswith(" fnt") == reviving:
            species = pokemon["details"].partition(",")[0]
            label = f"Revive {species}" if reviving else f"Switch to {species}"
            yield Action(f"switch {slot}", label, (Part("switch", slot, species=species),))
