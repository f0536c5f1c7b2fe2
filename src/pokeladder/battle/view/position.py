"""Builds `state` from what the tracker has been shown and the player's own request."""

from collections.abc import Iterable
from dataclasses import replace
from functools import lru_cache
from itertools import zip_longest
from typing import Any
from weakref import WeakKeyDictionary

from pokeladder.battle.base.seats import (
    FOUR_SEATS,
    SIDES,
    first_position,
    other_team,
    partner_of,
    team_of,
)
from pokeladder.battle.showdown.actions import Request
from pokeladder.battle.showdown.dex import (
    Dex,
    MoveData,
    SpeciesData,
    to_id,
    type_for_user,
)
from pokeladder.battle.view.corrections import CorrectedTracker
from pokeladder.battle.view.history import SideHistory, Sighting, Stint, parse_details, parse_health
from pokeladder.battle.view.state import Move, Pokemon, PoweredMove, Seat, State
from pokeladder.battle.view.tracker import Tracker

POSITIONS = "abc"
# What a request tells of a move: its PP, its most PP, and what it can be turned into.
Offer = tuple[int | None, int | None, PoweredMove | None]
# Other Max Moves take their power from the move that they are made from.
FIXED_MAX_MOVES = ("maxguard", "gmaxdrumsolo", "gmaxfireball", "gmaxhydrosnipe")
# Most of a position is as it was a turn ago, and finding a part costs far less than making it.
_make_move = lru_cache(8192)(Move)
# For each game, by side and place: the Pokémon last on the bench there, and what it was made of.
_benches = WeakKeyDictionary[Tracker, dict[tuple[str, int], tuple[object, Pokemon]]]()


def build_state(
    tracker: Tracker, request: Request, partner_request: Request | None = None
) -> State:
    side = request["side"]["id"]
    seats, foes = [_own_seat(tracker, request)], [other_team(side)]
    if tracker.is_2v2:
        # Showdown tells of the partner's team only with a request for a move.
        relayed = {"side": request["ally"], "is_allys": True} if "ally" in request else None
        told = partner_request or relayed
        ally = _own_seat(tracker, told) if told else _foe_seat(tracker, partner_of(side), {})
        seats.append(replace(ally, relation="ally"))
        foes.append(partner_of(foes[0]))
    ours = {entry["ident"]: entry for entry in request["side"]["pokemon"]}
    seats += [_foe_seat(tracker, foe, ours) for foe in foes]
    field = tuple(tracker.field.values())
    return State(tracker.turn, tracker.weather, tracker.terrain, field, tuple(seats))


def spectator_state(dex: Dex, log: list[str]) -> State:
    """Every seat as the log has revealed them, in seat order."""
    tracker = CorrectedTracker(dex)
    tracker.catch_up(log)
    sides = FOUR_SEATS if tracker.is_2v2 else SIDES
    seats = tuple(_foe_seat(tracker, side, {}) for side in sides)
    field = tuple(tracker.field.values())
    return State(tracker.turn, tracker.weather, tracker.terrain, field, seats)


def _own_seat(tracker: Tracker, request: Request) -> Seat:
    side = request["side"]["id"]
    history = tracker.sides[side]
    active: list[Pokemon] = []
    bench: list[Pokemon] = []
    benched, appeared = _benches.setdefault(tracker, {}), [seen.name for seen in history.team]
    for index, entry in enumerate(request["side"]["pokemon"]):
        stint = (
            history.stints.get(POSITIONS[index + first_position(side)]) if entry["active"] else None
        )
        offered = request["active"][index] if stint and "active" in request else {}
        if stint and stint.model and request.get("is_allys"):
            # A partner is told the moves that it had before it transformed.
            entry = entry | {"moves": stint.moves_used}
        if stint:
            active.append(_own_pokemon(tracker, index + 1, entry, stint, offered))
            continue
        source = (entry, entry["ident"].partition(": ")[2] in appeared, len(tracker.rules))
        if not (kept := benched.get((side, index))) or kept[0] != source:
            kept = benched[side, index] = source, _own_pokemon(tracker, index + 1, entry, None, {})
        bench.append(kept[1])
    return Seat(
        side=side,
        relation="self",
        active=tuple(active),
        bench=tuple(bench),
        team_size=len(active) + len(bench),
        remaining=sum(not pokemon.fainted for pokemon in active + bench),
        conditions=tuple(tracker.sides[team_of(side)].conditions.values()),
        gimmicks_used=tuple(history.gimmicks_used),
    )


def _own_pokemon(
    tracker: Tracker,
    slot: int,
    entry: dict[str, Any],
    stint: Stint | None,
    offered: dict[str, Any],
) -> Pokemon:
    dex = tracker.dex
    # Requests give a Tera type even where the rules ban its use.
    can_terastallize = "Terastal Clause" not in tracker.rules
    species, level, _ = parse_details(entry["details"])
    hp, max_hp, status = parse_health(entry["condition"])
    item = dex.items.get(entry["item"])
    ability = dex.abilities.get(entry.get("ability", entry["baseAbility"]))
    if "ability" not in entry and stint and stint.ability is not None and not tracker.is_frozen:
        # Before generation 7 a request gives only the ability that it came in with.
        ability = dex.abilities.get(to_id(stint.ability))
    name = entry["ident"].partition(": ")[2]
    appeared = stint or any(seen.name == name for seen in tracker.sides[entry["ident"][:2]].team)
    facts = Sighting(
        name=name if appeared else None,
        species=species,
        level=level,
        hp_percent=100 * hp / max_hp if max_hp else 0.0,
        status=status,
        item=item.name if item else entry["item"],
        ability=ability.name if ability else None,
        tera_type=entry.get("teraType") if can_terastallize else None,
        terastallized=bool(entry.get("terastallized")),
    )
    if stint and facts.ability == "Illusion" and stint.pokemon.species != species:
        # The log tells the types of the disguise.
        stint = replace(stint, types=None)
    # After Transform the request still holds the stats that it had before.
    outdated = stint is not None and ("Transform" in stint.volatiles or stint.has_other_stats)
    return _pokemon(
        tracker,
        facts,
        stint,
        slot=slot,
        stats=None if outdated else entry["stats"],
        hp=hp,
        max_hp=max_hp,
        ability=facts.ability,
        moves=entry["moves"],
        offers=_offers(dex, offered),
    )


def _offers(dex: Dex, offered: dict[str, Any]) -> dict[str, Offer]:
    powered = offered.get("maxMoves", {}).get("maxMoves") or offered.get("canZMove") or []
    offers = {}
    for entry, other in zip_longest(offered.get("moves", []), powered):
        base, made = dex.move(entry["move"]), dex.move(other["move"]) if other else None
        if base:
            becomes = _powered(base, made, "maxMoves" in offered) if made else None
            offers[base.id] = (entry.get("pp"), entry.get("maxpp"), becomes)
    return offers


def _powered(base: MoveData, made: MoveData, is_max: bool) -> PoweredMove:
    if is_max:
        power = made.power if made.id in FIXED_MAX_MOVES else base.max_power
    else:
        # The dex lists a power of 1 for each type's own Z-Move.
        power = base.z_power if made.power == 1 else made.power
    return PoweredMove("dynamax" if is_max else "zmove", made.id, made.name, made.type, power)


def _foe_seat(tracker: Tracker, side: str, ours: dict[str, Any]) -> Seat:
    """`ours` is the entries of the player's own request, by ident."""
    history = tracker.sides[side]
    stints = [stint for _, stint in sorted(history.stints.items())]
    on_field = [id(stint.pokemon) for stint in stints]
    bench = [pokemon for pokemon in history.team if id(pokemon) not in on_field]
    appeared = sum(pokemon.name is not None for pokemon in history.team)
    if appeared >= history.team_size:
        # Those left at preview were not brought. A disguise is always of one that was.
        bench = [pokemon for pokemon in bench if pokemon.name is not None]
    benched = _benches.setdefault(tracker, {})
    for index, facts in enumerate(bench):
        if not (kept := benched.get((side, index))) or kept[0] != facts:
            benched[side, index] = replace(facts), _foe_pokemon(tracker, history, facts, None, ours)
    return Seat(
        side=side,
        relation="foe",
        active=tuple(_foe_pokemon(tracker, history, s.pokemon, s, ours) for s in stints),
        bench=tuple(benched[side, index][1] for index in range(len(bench))),
        team_size=history.team_size,
        remaining=history.team_size - history.fainted,
        conditions=tuple(tracker.sides[team_of(side)].conditions.values()),
        gimmicks_used=tuple(history.gimmicks_used),
    )


def _foe_pokemon(
    tracker: Tracker,
    history: SideHistory,
    facts: Sighting,
    stint: Stint | None,
    ours: dict[str, Any],
) -> Pokemon:
    moves, ability = facts.moves, facts.ability
    if stint and "Transform" in stint.volatiles:
        moves = stint.moves_used
    if stint and stint.ability is not None:
        ability = stint.ability or None
    if stint and (model := ours.get(stint.model or "")):
        # It has transformed into one of ours. The type of a Hidden Power may be its own.
        moves = tuple("hiddenpower" if m.startswith("hiddenpower") else m for m in model["moves"])
        own = tracker.dex.abilities.get(model["baseAbility"])
        if own and stint.has_models_ability and parse_details(model["details"])[0] == stint.forme:
            ability = ability or own.name
    if stint and stint.mimicked:
        moves = tuple(dict.fromkeys(stint.mimicked if m == "mimic" else m for m in moves))
    return _pokemon(
        tracker,
        facts,
        stint,
        ability=ability,
        moves=moves,
        offers={},
        may_be_disguised=stint is not None and _has_spare_illusion(tracker.dex, history),
    )


def _has_spare_illusion(dex: Dex, history: SideHistory) -> bool:
    on_field = [id(stint.pokemon) for stint in history.stints.values()]
    return any(
        pokemon.hp_percent > 0
        and id(pokemon) not in on_field
        and "Illusion" in _species(dex, pokemon.species).abilities
        for pokemon in history.team
    )


def _pokemon(
    tracker: Tracker,
    facts: Sighting,
    stint: Stint | None,
    *,
    ability: str | None,
    moves: Iterable[str],
    offers: dict[str, Offer],
    slot: int | None = None,
    stats: dict[str, int] | None = None,
    hp: int | None = None,
    max_hp: int | None = None,
    may_be_disguised: bool = False,
) -> Pokemon:
    now = stint or Stint(facts, None, entered_turn=-2)
    own_species = _species(tracker.dex, facts.species)
    species = _species(tracker.dex, now.forme) if now.forme else own_species
    base_stats = own_species.base_stats
    if now.forme:
        # No change of forme, and no Transform, changes HP.
        base_stats = species.base_stats | {"hp": base_stats["hp"]}
    original_types = (now.types or species.types) + ((now.added_type,) if now.added_type else ())
    tera_type = facts.tera_type if facts.terastallized else None
    return Pokemon(
        slot=slot,
        species=species.name,
        level=facts.level,
        types=(tera_type,) if tera_type and tera_type != "Stellar" else original_types,
        original_types=original_types,
        base_stats=base_stats,
        stats=stats,
        hp_percent=max(0.1, round(facts.hp_percent, 1)) if facts.hp_percent else 0.0,
        hp=hp,
        max_hp=max_hp,
        fainted=facts.hp_percent == 0,
        status=facts.status,
        boosts={stat: stages for stat, stages in now.boosts.items() if stages},
        volatiles=tuple(now.volatiles),
        item=facts.item,
        ability=ability,
        nature=facts.nature,
        tera_type=facts.tera_type,
        terastallized=facts.terastallized,
        moves=tuple(
            _move(
                move,
                type_for_user(move, species.name, species.types, tera_type),
                offers.get(move.id, (None, None, None)),
            )
            for move in map(tracker.dex.move, moves)
            if move
        ),
        just_entered=now.entered_turn >= tracker.turn - 1 and now.last_move is None,
        last_move=now.last_move,
        may_be_disguised=may_be_disguised,
        has_appeared=facts.name is not None,
    )


def _species(dex: Dex, name: str) -> SpeciesData:
    known = None if name.endswith("-*") else dex.species.get(to_id(name))
    return known or SpeciesData(name, name, (), {}, ())


def _move(move: MoveData, move_type: str, offer: Offer) -> Move:
    return _make_move(
        *(move.id, move.name, move_type, move.type_varies, move.category, move.power),
        *(move.accuracy, move.priority, move.target, *offer),
    )
