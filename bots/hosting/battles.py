"""Keeps a poke-env Battle up to date with our log and request."""

from typing import Any

from poke_env.battle import AbstractBattle, Battle, DoubleBattle, Pokemon
from poke_env.data import GenData
from poke_env.player import Player
from poke_env.teambuilder import Teambuilder

# Player deals with these itself, and Battle raises on them.
NOT_FOR_BATTLE = ("t:", "bigerror", "uhtmlchange", "uhtml", "expire")


class _SinglesBattle(Battle):
    @property
    def active_pokemon(self) -> Pokemon | None:
        """As poke-env's, less a call for each Pokémon. It is asked for at every line of the log."""
        for pokemon in self._team.values():
            if pokemon._active:
                return pokemon
        return None

    def _update_team_from_request(
        self, side: dict[str, Any], strict_battle_tracking: bool = False
    ) -> None:
        """Leaves out the benched whose entries have not changed: most of the time went on them."""
        changed = [
            entry
            for entry in side["pokemon"]
            if entry["active"]
            or (known := self._team.get(entry["ident"])) is None
            or known._active
            or (known._last_request is not entry and known._last_request != entry)
        ]
        super()._update_team_from_request({"pokemon": changed}, strict_battle_tracking)


def new_battle(player: Player, tag: str, format_id: str, log: list[str]) -> AbstractBattle:
    kind = DoubleBattle if "|gametype|doubles" in log else _SinglesBattle
    return kind(tag, player.username, player.logger, gen=GenData.from_format(format_id).gen)


def events_for(player: Player, side: str, lines: list[str]) -> list[list[str]]:
    events = [line.split("|") for line in lines]
    for event in events:
        if event[1] in ("player", "win"):
            # A Battle knows its own side by the player's name.
            event[:] = [player.username if word == side.upper() else word for word in event]
    return events


def read_request(battle: AbstractBattle, request: dict[str, Any]) -> None:
    battle.parse_request(request)
    if battle.teampreview:
        battle.teampreview_team = list(battle.team.values())
    else:
        team = battle.team
        for brought in request["side"]["pokemon"]:
            team[brought["ident"]]._selected_in_teampreview = True


def follow(battle: AbstractBattle, event: list[str]) -> None:
    try:
        if event[1] == "win":
            battle.won_by(event[2])
        elif event[1] == "tie":
            battle.tied()  # type: ignore[no-untyped-call]
        elif event[1] == "showteam":
            if event[2] != battle.player_role:
                _show_team(battle, event[2], "|".join(event[3:]))
        elif event[1] not in NOT_FOR_BATTLE:
            battle.parse_message(event)
    except Exception:
        # Its tracker fails on some real games, and the request sets most of it right.
        return


def _show_team(battle: AbstractBattle, side: str, packed: str) -> None:
    sheets = Teambuilder.parse_packed_team(packed)
    for previewed, sheet in zip(battle.teampreview_opponent_team, sheets, strict=True):
        pokemon = battle.get_pokemon(f"{side}: {sheet.nickname}", details=previewed._last_details)
        pokemon._update_from_teambuilder(sheet)
