"""Makes a snapshot: any source becomes a ladder in a scratch database, and its pages files."""

import zipfile
from collections.abc import Iterable, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

from django.db import IntegrityError
from django.db.models import Model

from pokeladder.battle.base.errors import UserError
from pokeladder.battle.play.log import GameLog
from pokeladder.battle.showdown import engines
from pokeladder.bots.remote.protocol import clean_text
from pokeladder.competition.record import Record
from pokeladder.files.crossplay_folder import Manifest, read_manifest, read_pool
from pokeladder.files.publishing import (
    LONGEST_PROBLEM,
    PublicCrossplay,
    checked_logs,
    copy_bundle,
    description_of,
    record_in,
)
from pokeladder.files.snapshot_folder import sha256_of
from pokeladder.ladder.backups.saving import one_moment
from pokeladder.ladder.detached.freezing import BUNDLE, Freezer
from pokeladder.ladder.detached.loading import Loader
from pokeladder.ladder.detached.logs import ABSURDITIES
from pokeladder.ladder.detached.public import held_matches, public_rows, without_models_folders
from pokeladder.ladder.detached.scratch import scratch_database
from pokeladder.ladder.detached.snapshot import Origin, Snapshot
from pokeladder.ladder.models import Competition, Ladder, competition_on
from pokeladder.ladder.replays.simulator import format_name
from pokeladder.ladder.reports.bundle import stream_bundle
from pokeladder.terminal.console import note, progress


def make_snapshot(source: Path | str, work: Path, matches_each: int) -> tuple[Snapshot, Path]:
    """A `source` that is no path is a slug. The files go to a folder in `work`."""
    (staged := work / "site").mkdir()
    bundle = staged / BUNDLE
    rows, held = _read_ladder(source, bundle) if isinstance(source, str) else ([], [])
    origin: Origin
    with scratch_database(work / "scratch.db"):
        try:
            if isinstance(source, str):
                origin, ladder = "ladder", _load_bundle(bundle, rows)
            elif manifest := read_manifest(source):
                origin, ladder = "crossplay", _load_crossplay(source, manifest, bundle)
            else:
                origin, ladder = "bundle", _load_bundle(source)
                if not (ladder.anchor or competition_on(ladder)):
                    raise UserError(f"{source} has no ratings: its anchor has no finished match.")
                copy_bundle(source, bundle)
            snapshot = Snapshot(ladder, origin, sha256_of(bundle), matches_each, held)
            with progress(sum(len(game.game_ids) for game in snapshot.games), "replay") as bar:
                Freezer(snapshot, staged).freeze(bar.update)
        except (*ABSURDITIES, IntegrityError) as error:
            reason = clean_text(repr(error), LONGEST_PROBLEM)
            raise UserError(f"{source} holds something that no game gives: {reason}") from None
    return snapshot, staged


def _read_ladder(slug: str, bundle: Path) -> tuple[list[Model], list[tuple[str, int]]]:
    with one_moment():
        if not (ladder := Ladder.objects.filter(slug=slug).first()):
            slugs = ", ".join(Ladder.objects.values_list("slug", flat=True))
            raise UserError(
                f"{slug!r} is not a bundle, a cross-play's folder or one of the ladders: {slugs}."
            )
        competition = competition_on(ladder)
        if competition and competition.stage != Competition.Stage.ENDED:
            raise UserError(f"{slug} is a competition, and can be published once it has ended.")
        if not ladder.games:
            raise UserError(f"{slug} has no finished match yet.")
        _write_bundle(ladder, bundle)
        return public_rows(ladder), held_matches(ladder)


def _write_bundle(ladder: Ladder, bundle: Path) -> None:
    with bundle.open("wb") as file:
        file.writelines(stream_bundle(ladder, without_models_folders))


def _load_bundle(bundle: Path, rows: Sequence[Model] = ()) -> Ladder:
    if not (bundle.is_dir() or zipfile.is_zipfile(bundle)):
        raise UserError(f"{bundle} is not a bundle, which is a zip, or it is cut short.")
    return _load(description_of(bundle), checked_logs(bundle), rows, record_in(bundle)).rate()


def _load_crossplay(folder: Path, manifest: Manifest, bundle: Path) -> Ladder:
    public, rules = PublicCrossplay(folder, manifest), manifest.rules
    engines.install(rules.engine)
    description = {
        "slug": f"crossplay-{rules.format}",
        "name": f"Cross-play in {format_name(rules)}",
        "rules": asdict(rules),
        "teams": [asdict(team) for team in read_pool(folder)],
        "anchor": public.anchor,
    }
    loader = _load(description, public.logs())
    loader.rank_the_bots(public.free)
    if not (ladder := loader.rate()).anchor:
        who = "its anchor has" if ladder.games else "it has"
        raise UserError(f"{folder} cannot be rated: {who} no finished match. Resume it first.")
    if public.left_out:
        note(
            f"Left out of the snapshot and its ratings: {public.left_out} of its games, whose "
            "matches are unfinished."
        )
    for private, name in public.names.items():
        if name != private:
            note(clean_text(f"{private} is shown as {name}.", LONGEST_PROBLEM))
    _write_bundle(ladder, bundle)
    # Anyone can have changed the folder.
    with progress(None, "game") as bar:
        for _ in checked_logs(bundle):
            bar.update()
    return ladder


def _load(
    description: dict[str, Any],
    logs: Iterable[GameLog],
    rows: Sequence[Model] = (),
    record: Record | None = None,
) -> Loader:
    loader = Loader(description, rows, record)
    engines.install(loader.ladder.engine)
    stated = description.get("games")
    with progress(stated if isinstance(stated, int) else None, loader.ladder.unit) as bar:
        loader.store(logs, bar.update)
    return loader
