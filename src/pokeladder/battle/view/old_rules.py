"""How generations 1 to 4 differ from today's game, which a reader would otherwise assume."""

SPECIAL_TYPES = "Fire, Water, Grass, Electric, Ice, Psychic"
# Each with the generations of which it is true.
DIFFERENCES = (
    ((1,), "There are no abilities or held items."),
    ((2,), "There are no abilities."),
    ((1,), f"{SPECIAL_TYPES} and Dragon attacks are special, and all others physical."),
    ((2, 3), f"{SPECIAL_TYPES}, Dragon and Dark attacks are special, and all others physical."),
    ((1,), "There is one Special stat, shown here as both SpA and SpD."),
    (
        (1,),
        "There is no Dark, Steel or Fairy type. Ghost attacks do nothing to Psychic types, Bug and "
        "Poison are super effective on each other, and Fire does not resist Ice.",
    ),
    ((2, 3, 4), "There is no Fairy type, and Steel resists Ghost and Dark."),
    (
        (1,),
        "A critical hit does about double damage and ignores stat changes. Its chance is the "
        "user's base Speed in 512, or eight times that for a move such as Slash.",
    ),
    ((2, 3, 4), "A critical hit does double damage."),
    (
        (1, 2, 3, 4),
        "Paralysis cuts Speed to a quarter. Electric types can be paralysed, and powders work on "
        "Grass types.",
    ),
    ((1,), "An attack cannot paralyse, burn or freeze a Pokémon of its own type."),
    ((1,), "Sleep costs 1 to 7 turns, counting the turn of waking."),
    ((2,), "Sleep costs 1 to 6 turns, and Sleep Talk can use Rest."),
    ((3, 4), "Sleep costs 1 to 4 turns."),
    ((1,), "A frozen Pokémon never thaws by itself."),
    ((2,), "A frozen Pokémon thaws about one turn in ten."),
    ((1,), "Poison and a burn each take 1/16 of full HP a turn."),
    ((2, 3, 4), "A burn takes 1/8 of full HP a turn."),
    ((3, 4), "Weather that an ability starts lasts until other weather replaces it."),
)


def old_rules(generation: int, has_preview: bool) -> list[str]:
    """Nothing from generation 5 on."""
    lines = [text for generations, text in DIFFERENCES if generation in generations]
    if not lines:
        return []
    if not has_preview:
        lines.insert(0, "There is no team preview: you see a foe only once it is sent out.")
    return [f"This is generation {generation}, whose rules differ from today's:"] + [
        f"  {line}" for line in lines
    ]
