"""Takes teams from a paste or an upload, and has Showdown judge them."""

import re
from collections.abc import Iterable
from typing import Any

from django import forms
from django.template.loader import render_to_string

from pokeladder.battle.base.errors import BrokenInstall, UserError
from pokeladder.battle.rules.own_teams import LONGEST_TEAMS_BYTES, IllegalTeams, judge_given
from pokeladder.battle.rules.teams import LONGEST_FILE_BYTES, MOST_PROBLEMS_SHOWN, TeamFile, Verdict
from pokeladder.battle.showdown import engines
from pokeladder.ladder.agents.rosters import GivenTeams
from pokeladder.ladder.models import Ladder
from pokeladder.ladder.replays.simulator import with_simulator

FULL_TEAM = 6
TEAM_FIELDS = ["team_paste", "team_files"]


class ManyFilesInput(forms.FileInput):
    allow_multiple_selected = True


class TeamFilesField(forms.FileField):
    widget = ManyFilesInput

    def clean(self, data: list[Any] | None, initial: object = None) -> list[TeamFile]:
        return [TeamFile(file.name or "", file.read(LONGEST_FILE_BYTES + 1)) for file in data or []]


class TeamPasteField(forms.CharField):
    def clean(self, value: Any) -> str:
        try:
            return with_headings(super().clean(value))
        except UserError as error:
            raise forms.ValidationError(str(error)) from None


def with_headings(text: str) -> str:
    """Exports pasted one after another have nothing between them, so each gets a heading."""
    text = text.replace("\r\n", "\n")
    pieces = re.split(r"(\n\s*\n)", text)
    sets, gaps = pieces[::2], [gap.count("\n") for gap in pieces[1::2]]
    is_exports = all(re.search(r"^\s*-", one, re.MULTILINE) for one in sets)
    if len(sets) <= FULL_TEAM or not is_exports or "===" in text:
        return text
    wide = [number for number, gap in enumerate(gaps, 1) if gap > min(gaps)]
    if any(number % FULL_TEAM for number in (len(sets), *wide)):
        raise UserError(
            f"These {len(sets)} Pokémon are more than one team, and it is not clear where each "
            "ends. Put a line such as === Name === above each."
        )
    for before in range(FULL_TEAM, len(sets), FULL_TEAM):
        # On a blank line, so that a problem's line number stays true.
        heading = f"=== paste {before // FULL_TEAM + 1} ==="
        pieces[2 * before - 1] = "\n" + heading + "\n" * (gaps[before - 1] - 1)
    return "".join(pieces)


def pasted(text: str) -> list[TeamFile]:
    return [TeamFile("paste", text.encode(errors="replace"))] if text.strip() else []


def read_teams(ladder: Ladder, files: list[TeamFile]) -> list[Verdict]:
    """For the site, the API and `register`. Raises UserError unless every team is legal."""
    if not files:
        return []
    if not ladder.own_teams:
        raise UserError(f"Teams are dealt on {ladder.slug}, so an agent's own would not be used.")
    if ladder.engine not in engines.installed():
        raise UserError(f"No team can be checked until the site has Showdown {ladder.engine}.")
    return with_simulator(
        ladder.engine, lambda simulator: judge_given(simulator, ladder.format, files)
    )


class TeamsForm(forms.Form):
    team_paste = TeamPasteField(
        label="Teams",
        max_length=LONGEST_TEAMS_BYTES,
        required=False,
        widget=forms.Textarea({"rows": 8, "spellcheck": "false"}),
        help_text="For a ladder with own teams: one Showdown export or several. "
        "With none, it chooses its own as each match begins, or draws from the pool.",
    )
    team_files = TeamFilesField(label="Or team files", required=False)

    def judge(self, ladders: Iterable[Ladder]) -> GivenTeams:
        """For each of these that has own teams. What is wrong is put on the form."""
        data, ladders = self.cleaned_data, list(ladders)
        if not (files := data["team_files"] + pasted(data["team_paste"])):
            return {}
        try:
            taking = [ladder for ladder in ladders if ladder.own_teams] or ladders
            return {ladder: read_teams(ladder, files) for ladder in taking}
        except IllegalTeams as error:
            for verdict in (verdict for verdict in error.verdicts if verdict.problems):
                shown = {"team": verdict, "format": error.format, "sets": _objections(verdict)}
                self.add_error("team_paste", render_to_string("ladder/_objections.html", shown))
        except (UserError, BrokenInstall) as error:
            self.add_error("team_paste", str(error))
        return {}


def _objections(verdict: Verdict) -> list[tuple[str, list[str]]]:
    """Each set with the reasons that name it; and those about the whole team, with no set."""
    sets = dict(zip(verdict.species, verdict.sets or verdict.species, strict=False))
    reasons: dict[str, list[str]] = {}
    about = ""
    for problem in verdict.problems[:MOST_PROBLEMS_SHOWN]:
        # One in brackets goes on from the one before.
        if not problem.startswith("("):
            named = (text for name, text in sets.items() if problem.startswith(name.split("-")[0]))
            about = next(named, "")
        reasons.setdefault(about, []).append(problem)
    return list(reasons.items())
