"""Who sits where. In 2v2, p1 and p3 play p2 and p4, and a team goes by its first seat."""

SIDES = ("p1", "p2")
FOUR_SEATS = (*SIDES, "p3", "p4")
TWO_AGAINST_TWO = "gen9multirandombattle"

_PARTNERS = {"p1": "p3", "p2": "p4", "p3": "p1", "p4": "p2"}


def team_of(side: str) -> str:
    return "p1" if side in ("p1", "p3") else "p2"


def partner_of(side: str) -> str:
    return _PARTNERS[side]


def other_team(side: str) -> str:
    return "p2" if side in ("p1", "p3") else "p1"


def first_position(side: str) -> int:
    """Where on its team's half of the field its first Pokémon stands, from 0."""
    return int(side not in SIDES)
