"""What the organiser types, in the admin and at the command line, and what the pages then say."""

import json
from datetime import timedelta

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.utils import timezone

from pokeladder.ladder.models import Competition, Entry, Ladder
from tests.support.own_teams import PIKACHU
from tests.support.processes import pokeladder

ADMIN = "/admin/ladder/competition"


def dates(**moments):
    return {
        f"{name}_{part}": f"{moment:{form}}"
        for name, moment in moments.items()
        for part, form in enumerate(["%Y-%m-%d", "%H:%M:%S"])
    }


@pytest.mark.stack
def test_the_admin_opens_one_with_its_sealed_ladder(admin_client, owner):
    form, now = admin_client.get(f"{ADMIN}/add/").context["adminform"].form, timezone.now()
    sent = {field.name: field.value() for field in form if field.value() not in (None, False)}
    sent |= {"name": "Cup", "slug": "cup", "format": "gen9ou", "clock": "standard", "game_cap": 40}
    sent |= {"invited": [owner.pk], **dates(locks_at=now + timedelta(1), closes_at=now)}
    assert "must close after" in admin_client.post(f"{ADMIN}/add/", sent).text
    sent |= dates(closes_at=now + timedelta(2))
    sent["team_files"] = [SimpleUploadedFile("one.txt", PIKACHU.encode())]
    assert admin_client.post(f"{ADMIN}/add/", sent).status_code == 302
    made = Competition.objects.get()
    assert (made.ladder.sealed, len(made.ladder.teams), made.ladder.game_cap) == (True, 1, 40)
    assert (list(made.invited.all()), made.due_at) == ([owner], made.locks_at)
    assert not made.ladder.entrants.exists()
    del sent["team_files"]
    assert "already exists" in admin_client.post(f"{ADMIN}/add/", sent).text


def test_a_date_moves_only_until_it_has_passed(new_cup, admin_client):
    cup = new_cup()
    cup.lock("a", "b")
    locks_at, later = cup.row.locks_at, cup.row.closes_at + timedelta(1)

    def post(**moments):
        return admin_client.post(f"{ADMIN}/{cup.row.pk}/change/", dates(**moments), follow=True)

    assert "cannot be moved" in post(locks_at=later, closes_at=later + timedelta(1)).text
    post(locks_at=locks_at, closes_at=later)
    assert (cup.row.closes_at, cup.row.stage) == (later, "qualifier")
    cup.close()
    assert "cannot be moved" in post(locks_at=locks_at, closes_at=later + timedelta(1)).text


def test_the_pages_show_a_disqualification_as_text(new_cup, admin_client):
    cup = new_cup(description="<script>prizes</script>")
    assert "rests on trust" in admin_client.get("/ladders/cup/", follow=True).text
    cup.qualify(*"abc")
    cup.play(2, "12")
    sent = {
        "action": "disqualify",
        "_selected_action": Entry.objects.get(entrant__agent__name="b").pk,
    }
    assert "Give a reason" in admin_client.post("/admin/ladder/entry/", sent, follow=True).text
    admin_client.post("/admin/ladder/entry/", sent | {"reason": "<i>A person helped.</i>"})
    page = admin_client.get("/competitions/cup/").text
    assert "Disqualified: &lt;i&gt;A person" in page and "Decided by a disqualification" in page
    assert "<script>prizes" not in page and "<b>Cup" not in page
    series = admin_client.get("/competitions/cup/series/2/").text
    assert series.count('href="/games/') == 2
    assert admin_client.get("/competitions/cup/series/1/").status_code == 404
    assert (
        admin_client.get("/api/v1/competitions/cup").json()["series"][1]["winner"]
        == cup.entrants["c"].pk
    )
    change = f"/admin/ladder/ladder/{Ladder.objects.get().pk}/change/"
    assert admin_client.post(change, {"name": "Another"}).status_code == 403


@pytest.mark.stack
def test_the_command_opens_and_lists_them_and_says_what_is_wrong(tmp_path):
    def run(*arguments):
        return pokeladder("competitions", *arguments, env={"POKELADDER_HOME": tmp_path})

    when = ["--locks", "2999-05-01T18:00+02:00", "--closes", "2999-05-08"]
    for wrong, cause in [
        (["--locks", "soon"], "is not a time"),
        (["--locks", "2001-01-01"], "has passed"),
        (["--closes", "7d"], "must close after"),
        (["--best-of", "4"], "odd number"),
        (["--patience", "2d"], "from 1s to 24h"),
        (["--invite", "nobody"], "no account called 'nobody'"),
        (["--matches-a-pair", "2"], "--qualifier round-robin"),
    ]:
        done = run("create", "cup", *when, *wrong)
        assert done.returncode and cause in done.stderr
    assert json.loads(run("list", "--json").stdout) == {"competitions": []}
    assert run("create", "cup", *when, "--best-of", 99).returncode == 0
    assert "exists" in run("create", "cup", *when).stderr
    entry = ["register", "mine", "inbound", "--ladder", "cup"]
    assert "needs a game cap" in pokeladder(*entry, env={"POKELADDER_HOME": tmp_path}).stderr
    [made] = json.loads(run("list", "--json").stdout)["competitions"]
    assert (made["locks_at"], made["terms"]["best_of"]) == ("2999-05-01T16:00:00Z", 99)
