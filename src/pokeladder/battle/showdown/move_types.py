"""The moves whose type follows their user. The dex lists only one type for each."""

from pokeladder.battle.showdown.dex import MoveData


def type_for_user(
    move: MoveData, species: str, original_types: tuple[str, ...], tera_type: str | None
) -> str:
    """`tera_type` is None unless the user has Terastallized."""
    if not move.type_varies or not original_types:
        return move.type
    match move.id:
        case "judgment" if species.startswith("Arceus"):
            return original_types[0]
        case "multiattack" if species.startswith("Silvally"):
            return original_types[0]
        case "revelationdance":
            return tera_type if tera_type and tera_type != "Stellar" else original_types[0]
        case "ivycudgel" | "ragingbull" if species.startswith(("Ogerpon", "Tauros")):
            return original_types[-1]
        case "aurawheel" if species == "Morpeko-Hangry":
            return "Dark"
        case "terablast" if tera_type:
            return tera_type
        case "terastarstorm" if species == "Terapagos-Stellar":
            return "Stellar"
    return move.type
