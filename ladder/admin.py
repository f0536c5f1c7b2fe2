"""The operator's pages. Results are read-only here: ratings rest on them."""

import asyncio
from contextlib import aclosing
from typing import Any

from django import forms
from django.contrib import admin
from django.db.models import F, QuerySet
from django.http import HttpRequest

from battle.formats import find_format
from battle.simulator import Simulator
from ladder.agents import request_check
from ladder.forms import shown_on_the_form
from ladder.models import Agent, Entrant, Game, Ladder, Match
from ladder.schedule import open_ladder

RULE_FIELDS = ("format", "deadline_seconds", "bank_seconds", "turn_cap")

admin.site.site_header = admin.site.site_title = "Pokéladder admin"


class LadderForm(forms.ModelForm):  # type: ignore[type-arg]
    def clean_format(self) -> str:
        async def format_id() -> str:
            async with aclosing(await Simulator.start()) as simulator:
                return (await find_format(simulator, self.cleaned_data["format"])).id

        with shown_on_the_form():
            return asyncio.run(format_id())


@admin.register(Ladder)
class LadderAdmin(admin.ModelAdmin):  # type: ignore[type-arg]
    form = LadderForm
    list_display = ["name", "slug", "format", "games", "anchor"]

    def get_fields(self, request: HttpRequest, obj: Ladder | None = None) -> Any:
        return ["name", "slug", *RULE_FIELDS, *(["anchor"] if obj else [])]

    def get_readonly_fields(self, request: HttpRequest, obj: Ladder | None = None) -> Any:
        # Its bots start playing as soon as it exists.
        return ["slug", *RULE_FIELDS] if obj else []

    def get_form(
        self, request: HttpRequest, obj: Ladder | None = None, change: bool = False, **kwargs: Any
    ) -> Any:
        form: Any = super().get_form(request, obj, change, **kwargs)
        if obj and "anchor" in form.base_fields:
            form.base_fields["anchor"].queryset = obj.entrants.select_related("agent")
            form.base_fields["anchor"].required = True
        return form

    def save_model(self, request: HttpRequest, obj: Ladder, form: Any, change: bool) -> None:
        if change:
            # Only what was edited: workers are moving the row's totals meanwhile.
            edited = {name: getattr(obj, name) for name in form.changed_data}
            Ladder.objects.filter(pk=obj.pk).update(revision=F("revision") + 1, **edited)
        else:
            obj.save()
            open_ladder(obj)


class ReadOnlyAdmin(admin.ModelAdmin):  # type: ignore[type-arg]
    def has_add_permission(self, request: HttpRequest) -> bool:
        return False

    def has_change_permission(self, request: HttpRequest, obj: object = None) -> bool:
        return False

    def has_delete_permission(self, request: HttpRequest, obj: object = None) -> bool:
        return False


@admin.register(Agent)
class AgentAdmin(ReadOnlyAdmin):
    list_display = ["name", "owner", "status", "version", "url"]
    list_filter = ["status", "is_reference"]
    search_fields = ["name"]
    actions = ["check_again"]

    @admin.action(description="Check the selected endpoints again")
    def check_again(self, request: HttpRequest, agents: QuerySet[Agent]) -> None:
        for agent in agents.filter(bot=""):
            request_check(agent)


@admin.register(Entrant)
class EntrantAdmin(ReadOnlyAdmin):
    list_display = ["__str__", "ladder", "rating", "games", "paused", "superseded"]
    list_filter = ["ladder", "paused", "superseded"]
    list_select_related = ["agent", "ladder"]
    actions = ["resume"]

    @admin.action(description="Resume the selected entrants")
    def resume(self, request: HttpRequest, entrants: QuerySet[Entrant]) -> None:
        entrants.update(paused=False, forfeits_in_a_row=0)


@admin.register(Match)
class MatchAdmin(ReadOnlyAdmin):
    list_display = ["key", "ladder", "first", "second", "deal", "state", "attempt", "last_failure"]
    list_filter = ["state", "ladder"]
    list_select_related = ["ladder", "first__agent", "second__agent"]
    actions = ["try_again"]

    @admin.action(description="Queue the selected void matches again")
    def try_again(self, request: HttpRequest, matches: QuerySet[Match]) -> None:
        matches.filter(state=Match.State.VOID).update(state=Match.State.QUEUED, failures_in_a_row=0)


@admin.register(Game)
class GameAdmin(ReadOnlyAdmin):
    list_display = ["id", "ladder", "p1", "p2", "winner", "end", "turns", "ended_at"]
    list_filter = ["ladder", "end"]
    list_select_related = ["ladder", "p1__agent", "p2__agent"]
