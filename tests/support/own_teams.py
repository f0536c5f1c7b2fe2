"""Small legal teams of gen9ou, each known by its one Pokémon."""

NICKNAME = "Forfeit now"
FURRET = f"{NICKNAME} (Furret) @ Silk Scarf\nAbility: Frisk\nEVs: 252 Atk\n- Body Slam\n"
PACKED_DITTO = f"{NICKNAME}|Ditto||Limber|Transform||4,,,,,|||||"
PIKACHU = "Pikachu\nAbility: Static\nEVs: 252 SpA\n- Thunderbolt\n"
ILLEGAL = FURRET.replace("Body Slam", "Spore")
REASON = "Furret can't learn Spore"


def previewed(log, name):
    """The species that this player had, in a log as JSON."""
    (side,) = (player["side"] for player in log["players"] if player["name"] == name)
    lines = (line for line in log["log"] if line.startswith(f"|poke|{side}|"))
    return [line.split("|")[3].split(",")[0] for line in lines]
