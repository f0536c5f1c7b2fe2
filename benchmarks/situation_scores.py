"""Every reference bot's score on the situations, with the foe's sets shown and hidden.

python -m benchmarks.situation_scores [BOT ...]
"""

import asyncio
import sys
from contextlib import aclosing

from pokeladder.battle.showdown.simulator import Simulator
from pokeladder.battle.situations.scoring import score
from pokeladder.battle.situations.suite import SHEETS, categories, edition, select
from pokeladder.bots.reference import REFERENCE_BOTS
from pokeladder.series.situation_runs import Run, answer_all


async def main(bots: list[str]) -> None:
    columns = ["all", "held out", *categories()]
    print(f"| bot | sets | {' | '.join(columns)} |\n| --- | --- |{' ---: |' * len(columns)}")
    async with aclosing(await Simulator.start()) as simulator:
        for bot in bots:
            for sheets in SHEETS:
                run = Run(1, edition(), sheets)
                await answer_all(simulator, bot, run, select(), 1, 60, lambda: None)
                scored = score(run.answers)
                parts = [scored.by_split["held_out"], *scored.by_category.values()]
                cells = [f"**{scored.share:.1%}**", *(f"{part.share:.0%}" for part in parts)]
                print(f"| `{bot}` | {sheets} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    asyncio.run(main(sys.argv[1:] or list(REFERENCE_BOTS)))
