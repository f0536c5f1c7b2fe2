"""Makes the review of a game that a page has asked for."""

from pokeladder.bots.review.game import REVIEW, Review
from pokeladder.ladder.models import Game, GameReview
from pokeladder.worker.jobs.context import Context
from pokeladder.worker.queue.leases import FAILURES_TO_GIVE_UP, REVIEWS

FAILED = "The ladder failed to review a game. `pokeladder review` on its log may say why."


async def review_game(context: Context, row: GameReview) -> None:
    if has_failed := row.failures >= FAILURES_TO_GIVE_UP:
        findings = REVIEW.dump_json(Review(row.game_id, note=FAILED)).decode()
    else:
        game = await context.database(lambda: Game.objects.get(pk=row.game_id))
        findings = "\n".join([await context.reviewer.review(log) for log in game.logs_json])
    made = {"findings": findings, "waiting": False, "failures": row.failures * has_failed}
    await context.database(lambda: REVIEWS.release(row, seconds=0, **made))
