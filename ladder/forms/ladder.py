"""The admin's form for a new ladder."""

import asyncio
from contextlib import aclosing, suppress
from functools import cache
from typing import Any

from django import forms
from django.utils.choices import CallableChoiceIterator

from pokeladder.battle.base.errors import BrokenInstall, SimulatorError, Trouble, UserError
from pokeladder.battle.rules.formats import MAIN_FORMATS, playable_formats
from pokeladder.battle.rules.rules import CLOCKS, DEFAULT_FORMAT, Rules
from pokeladder.battle.rules.setup import Setup, prepare_alone
from pokeladder.battle.rules.teams import TeamFile
from pokeladder.battle.showdown import engines
from pokeladder.battle.showdown.simulator import Simulator
from pokeladder.ladder.forms.teams import TeamFilesField, TeamPasteField
from pokeladder.ladder.models import Ladder

CLOCK_FIELDS = ["deadline_seconds", "preview_seconds", "bank_seconds"]


@cache
def _playable_formats(engine: str) -> dict[str, str]:
    async def ask() -> dict[str, str]:
        async with aclosing(await Simulator.start(engine)) as simulator:
            return await playable_formats(simulator)

    return asyncio.run(ask())


def _format_choices() -> list[tuple[str, list[tuple[str, str]]]]:
    names: dict[str, str] = {}
    for place, engine in enumerate(engines.installed()):
        # Saving the form says what is wrong with the simulator.
        with suppress(Trouble, SimulatorError):
            for id, name in _playable_formats(engine).items():
                names.setdefault(id, f"{name} (in {engine})" if place else name)
    return [
        ("With calibrated bots", [(id, names.get(id, id)) for id in MAIN_FORMATS]),
        ("Others", [(id, name) for id, name in names.items() if id not in MAIN_FORMATS]),
    ]


class NewLadderForm(forms.ModelForm):  # type: ignore[type-arg]
    format = forms.CharField(
        initial=DEFAULT_FORMAT, widget=forms.Select(choices=CallableChoiceIterator(_format_choices))
    )
    engine = forms.TypedChoiceField(
        choices=lambda: [(name, name) for name in engines.installed()],
        required=False,
        empty_value=None,
        help_text="The version of Showdown. Install others with pokeladder engines add.",
    )
    clock = forms.ChoiceField(
        choices=[(name, f"{name}: {clock}") for name, clock in CLOCKS.items()],
        help_text="Any of the three fields below overrides its part. A deadline is for "
        "team preview too, unless that has its own.",
    )
    deadline_seconds = forms.FloatField(required=False, min_value=0.1, max_value=3600)
    team_files = TeamFilesField(
        required=False,
        help_text="Choose every file of a folder to take the folder. With no file and no paste, "
        "a format that needs teams gets its built-in pool.",
    )
    team_paste = TeamPasteField(
        required=False,
        widget=forms.Textarea({"rows": 8, "cols": 60}),
        help_text="Showdown exports, packed teams, or a backup of many. Put a line such as "
        "=== Name === above each export, unless all are full teams.",
    )
    field_order = [
        *(
            "name",
            "slug",
            "format",
            "engine",
            "team_files",
            "team_paste",
            "own_teams",
            "open_sheets",
            "sealed",
        ),
        "clock",
        *CLOCK_FIELDS,
        *("turn_cap", "message_cap", "hidden_choices"),
    ]
    setup: Setup
    # What the pastes state, and the teams are played without.
    notes = ""

    class Meta:
        model = Ladder
        fields = [
            "name",
            "slug",
            "format",
            "own_teams",
            "open_sheets",
            "sealed",
            "preview_seconds",
            "bank_seconds",
            "turn_cap",
            "message_cap",
            "hidden_choices",
        ]

    def clean(self) -> dict[str, Any]:
        super().clean()
        data = self.cleaned_data
        if self.errors:
            return data
        wanted = Rules.from_choices(data)
        paste = [TeamFile("paste", data["team_paste"].encode())] if data["team_paste"] else []
        try:
            self.setup = asyncio.run(prepare_alone(wanted, data["team_files"] + paste, self._note))
        except (UserError, BrokenInstall) as error:
            raise forms.ValidationError(str(error).splitlines()) from None
        return data

    def _note(self, notes: str) -> None:
        self.notes = notes
