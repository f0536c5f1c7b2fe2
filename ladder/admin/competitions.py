"""The organiser's pages: open a competition, invite, move its dates and disqualify."""

from typing import Any

from django.contrib import admin, messages
from django.db.models import QuerySet
from django.http import HttpRequest

from pokeladder.battle.base.errors import UserError
from pokeladder.ladder.admin.ladders import ReadOnlyAdmin, ReasonForm
from pokeladder.ladder.competitions import organising
from pokeladder.ladder.forms.competition import (
    LADDER_FIELDS,
    LADDER_LIMITS,
    CompetitionForm,
    NewCompetitionForm,
)
from pokeladder.ladder.models import Competition, Entry

ENTRY = ["locks_at", "by_invitation", "invited", "entries_per_account"]
QUALIFIER = ["closes_at", "qualifier", "matches_a_pair"]
KNOCKOUT = ["top", "best_of", "patience_seconds", "holds_back"]
# The rest is what owners agreed to as they entered.
EDITABLE = ["description", "locks_at", "closes_at", "invited"]


@admin.register(Competition)
class CompetitionAdmin(admin.ModelAdmin):  # type: ignore[type-arg]
    list_display = ["__str__", "stage", "locks_at", "closes_at"]
    filter_horizontal = ["invited"]

    def has_delete_permission(self, request: HttpRequest, obj: object = None) -> bool:
        return False

    def get_fieldsets(self, request: HttpRequest, obj: Competition | None = None) -> Any:
        names, limits = (
            (["ladder", "stage"], ["delay"]) if obj else (["name", "slug"], LADDER_LIMITS)
        )
        parts = {
            None: [*names, "description"],
            "Entry": ENTRY,
            "Qualifier": [*QUALIFIER, *limits],
            "Knockout": KNOCKOUT,
            "Games": [] if obj else [name for name in LADDER_FIELDS if name not in names + limits],
        }
        return [(title, {"fields": fields}) for title, fields in parts.items() if fields]

    def get_readonly_fields(self, request: HttpRequest, obj: Competition | None = None) -> Any:
        fixed = (name for name in ENTRY + QUALIFIER + KNOCKOUT if name not in EDITABLE)
        return ["ladder", "stage", "delay", *fixed] if obj else []

    def get_form(
        self, request: HttpRequest, obj: Any = None, change: bool = False, **kwargs: Any
    ) -> Any:
        form = CompetitionForm if obj else NewCompetitionForm
        return super().get_form(request, obj, change, form=form, **kwargs)

    def save_model(self, request: HttpRequest, obj: Competition, form: Any, change: bool) -> None:
        if not change:
            ladder = form.ladder_form
            organising.create(obj, ladder.instance, ladder.setup)
            for note in ladder.notes.splitlines():
                self.message_user(request, note, messages.WARNING)
            return
        # Only what was edited: upkeep is moving the row meanwhile.
        obj.save(update_fields=["description"])
        try:
            organising.move_dates(obj.pk, **form.moved_dates)
        except UserError as error:
            self.message_user(request, str(error), messages.ERROR)


@admin.register(Entry)
class EntryAdmin(ReadOnlyAdmin):
    list_display = ["__str__", "competition", "disqualified"]
    list_filter = ["competition"]
    list_select_related = ["entrant__agent", "competition__ladder"]
    actions = ["disqualify"]
    action_form = ReasonForm

    def has_disqualify_permission(self, request: HttpRequest) -> bool:
        return admin.ModelAdmin.has_change_permission(self, request)

    @admin.action(
        description="Disqualify the selected entries, for good", permissions=["disqualify"]
    )
    def disqualify(self, request: HttpRequest, entries: QuerySet[Entry]) -> None:
        try:
            organising.disqualify(entries, request.POST.get("reason", ""))
        except UserError as error:
            self.message_user(request, str(error), messages.ERROR)
        else:
            self.message_user(request, f"Disqualified: {', '.join(map(str, entries))}.")
