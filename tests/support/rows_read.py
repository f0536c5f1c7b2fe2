"""Prints how many rows of matches PostgreSQL reads in upkeep, as more and more are played."""

from itertools import combinations, pairwise, product

from django.db import connection, transaction

from benchmarks.scratch import enter, scratch_site
from pokeladder.bots.reference import QUICK_BOTS

READ_SO_FAR = """
    SELECT sum(pg_stat_get_xact_tuples_returned(oid)) FROM pg_class WHERE relname = 'ladder_match'
    OR oid IN (SELECT indexrelid FROM pg_index WHERE indrelid = 'ladder_match'::regclass)
"""

with scratch_site(), connection.cursor() as cursor:
    from pokeladder.ladder.models import Entrant, Match
    from pokeladder.worker.upkeep import upkeep

    bots = Entrant.objects.filter(agent__name__in=QUICK_BOTS)
    field = [enter(f"agent {number}", bot="random") for number in range(20)]
    fields_pairs = [*product(field, bots), *pairwise([*field, field[0]])]
    for pairs, deals in [
        (fields_pairs, range(1)),
        (fields_pairs, range(1, 200)),
        (combinations(bots, 2), range(100)),
    ]:
        Match.objects.bulk_create(
            Match(ladder_id=one.ladder_id, first=one, second=other, deal=deal, state="finished")
            for one, other in pairs
            for deal in deals
        )
        cursor.execute("VACUUM ANALYZE")
        with transaction.atomic():
            (before,) = cursor.execute(READ_SO_FAR).fetchone()
            upkeep()
            print(cursor.execute(READ_SO_FAR).fetchone()[0] - before)

    # Withdrawing takes locks, of which SQLite takes no notice.
    paused, other = field[:2]
    Entrant.objects.filter(pk=paused.pk).update(paused=True)
    due = Match.objects.create(
        ladder_id=paused.ladder_id, first=paused, second=other, deal=200, planned=True
    )
    upkeep()
    assert not Match.objects.filter(pk=due.pk).exists()
