"""Partners that can coordinate only by talking: `pokeladder experiment examples/callers.py:pair`.

The pair splits the work. The first seat is the caller, and works out the best attack for both.
The second cannot work anything out: it does as it is told, and otherwise acts at random. So what
separates the modes is the messages alone.
"""

import random
from typing import Any

Json = dict[str, Any]


def pair(request: Json) -> Json:
    talk, actions = request["talk"], request["actions"]
    own, partner, *foes = request["state"]["seats"]
    said = [message for message in talk["messages"] if message["round"] == talk["round"]]
    heard = [message["text"] for message in said if message["side"] == talk["partner"]]
    if request["phase"] != "move":
        return {"action": actions[0]["id"]}
    if talk["partner_request"]:
        wanted = [_best(seat, foes) for seat in (own, partner)]
        return {"action": _like(wanted, actions)}
    if request["side"] in ("p1", "p2"):
        return {"action": _like([_best(own, foes)], actions), "say": _best(partner, foes)}
    if heard:
        return {"action": _like(heard[-1:], actions)}
    if talk["can_say"] and not said and not talk["partner_has_chosen"]:
        return {"say": "What shall I do?"}
    return {"action": random.choice(actions)["id"]}


def _best(seat: Json, foes: list[Json]) -> str:
    """Its strongest attack, at the weaker foe."""
    user = seat["active"][0]

    def strength(move: Json) -> float:
        stat = user["base_stats"]["atk" if move["category"] == "Physical" else "spa"]
        bonus = 1.5 if move["type"] in user["types"] else 1
        return float(move["power"] * stat * bonus * (move["accuracy"] or 100))

    health = [foe["active"][0]["hp_percent"] or 999 for foe in foes]
    return f"{max(user['moves'], key=strength)['id']} at {1 + health.index(min(health))}"


def _like(orders: list[str], actions: list[Json]) -> str:
    def fit(action: Json) -> int:
        return sum(
            2 * order.startswith(f"{part['move']} ") + order.endswith(f" {part['target']}")
            for order, part in zip(orders, action["parts"], strict=True)
        )

    return str(max(actions, key=fit)["id"])
