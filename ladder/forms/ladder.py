"""The admin's form for a new ladder."""

import asyncio
from typing import Any

from django import forms

from pokeladder.battle.base.errors import BrokenInstall, UserError
from pokeladder.battle.rules.rules import CLOCKS, Rules
from pokeladder.battle.rules.setup import Setup, prepare_alone
from pokeladder.battle.rules.teams import LONGEST_FILE_BYTES, TeamFile
from pokeladder.ladder.models import Ladder

CLOCK_FIELDS = ["deadline_seconds", "preview_seconds", "bank_seconds"]


class ManyFilesInput(forms.FileInput):
    allow_multiple_selected = True


class TeamFilesField(forms.FileField):
    widget = ManyFilesInput

    def clean(self, data: list[Any] | None, initial: object = None) -> list[TeamFile]:
        return [TeamFile(file.name or "", file.read(LONGEST_FILE_BYTES + 1)) for file in data or []]


class NewLadderForm(forms.ModelForm):  # type: ignore[type-arg]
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
    team_paste = forms.CharField(
        required=False,
        widget=forms.Textarea({"rows": 8, "cols": 60}),
        help_text="A Showdown export, packed teams, or a backup of many.",
    )
    field_order = [
        *("name", "slug", "format", "team_files", "team_paste", "open_sheets", "sealed"),
        "clock",
        *CLOCK_FIELDS,
        *("turn_cap", "message_cap", "hidden_choices"),
    ]
    setup: Setup

    class Meta:
        model = Ladder
        fields = [
            "name",
            "slug",
            "format",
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
            self.setup = asyncio.run(prepare_alone(wanted, data["team_files"] + paste))
        except (UserError, BrokenInstall) as error:
            raise forms.ValidationError(str(error).splitlines()) from None
        return data
