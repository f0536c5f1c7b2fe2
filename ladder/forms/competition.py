"""The admin's forms for a competition."""

from typing import Any

from django import forms

from pokeladder.ladder.competitions.organising import check_dates, check_terms
from pokeladder.ladder.forms.agent import shown_on_the_form
from pokeladder.ladder.forms.ladder import NewLadderForm
from pokeladder.ladder.models import Competition, Ladder
from pokeladder.ladder.models.competitions import TERMS

OWN_FIELDS = ["description", "locks_at", "closes_at", *TERMS, "invited"]
LADDER_LIMITS = ["target_margin", "game_cap"]
# A competition is always sealed.
LADDER_FIELDS = {
    **{
        name: NewLadderForm.base_fields[name]
        for name in NewLadderForm.field_order
        if name != "sealed"
    },
    **forms.fields_for_model(Ladder, LADDER_LIMITS),
}


class NewCompetitionForm(forms.ModelForm):  # type: ignore[type-arg]
    ladder_form: NewLadderForm

    class Meta:
        model = Competition
        fields = OWN_FIELDS

    def clean(self) -> dict[str, Any]:
        data = self.cleaned_data
        if self.errors:
            return data
        with shown_on_the_form():
            check_terms(data["locks_at"], data["closes_at"], data["best_of"])
        for upload in self.files.getlist("team_files"):
            upload.seek(0)
        self.ladder_form = NewLadderForm(self.data, self.files)
        for name, errors in self.ladder_form.errors.items():
            self.add_error(name if name in self.fields else None, errors)
        for name in LADDER_LIMITS:
            setattr(self.ladder_form.instance, name, data[name])
        return data


# The admin makes a subclass, on which these stand with the competition's own.
NewCompetitionForm.declared_fields.update(LADDER_FIELDS)


class CompetitionForm(forms.ModelForm):  # type: ignore[type-arg]
    def clean(self) -> dict[str, Any]:
        if not self.errors:
            with shown_on_the_form():
                check_dates(self.instance, **self.moved_dates)
        return self.cleaned_data

    @property
    def moved_dates(self) -> dict[str, Any]:
        moved = {"locks_at", "closes_at"} & set(self.changed_data)
        return {name: self.cleaned_data[name] for name in moved}
