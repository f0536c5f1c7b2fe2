from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

from django import forms

from pokeladder.battle.base.errors import UserError
from pokeladder.battle.base.seats import TWO_AGAINST_TWO
from pokeladder.battle.rules.talk import DEFAULT_MODE, MODES
from pokeladder.bots.remote.address_guard import LONGEST_URL, Guard
from pokeladder.bots.remote.protocol import DEFAULT_GAMES_AT_ONCE, MOST_GAMES_AT_ONCE
from pokeladder.ladder.agents import inbound
from pokeladder.ladder.agents.registration import clean_description, clean_link, clean_name
from pokeladder.ladder.agents.rosters import GivenTeams
from pokeladder.ladder.config.limits import MOST_DOLLARS, MOST_GAMES
from pokeladder.ladder.forms.teams import TEAM_FIELDS, TeamsForm
from pokeladder.ladder.models import LONGEST_LINE, LONGEST_NAME, Competition, Ladder


@contextmanager
def shown_on_the_form() -> Iterator[None]:
    try:
        yield
    except UserError as error:
        raise forms.ValidationError(str(error)) from None


class GamesAtOnceForm(forms.Form):
    games_at_once = forms.IntegerField(
        min_value=1,
        max_value=MOST_GAMES_AT_ONCE,
        initial=DEFAULT_GAMES_AT_ONCE,
        help_text="Choose 1 if your server takes one request at a time: queueing is on its clock.",
    )


class InboundForm(forms.Form):
    games_at_once = forms.IntegerField(
        min_value=1,
        max_value=MOST_GAMES_AT_ONCE,
        initial=inbound.GAMES_AT_ONCE,
        help_text="Over all of its connections. It is never given more than it asks for.",
    )


class EndpointForm(GamesAtOnceForm):
    url = forms.CharField(
        label="URL",
        max_length=LONGEST_URL,
        widget=forms.URLInput({"placeholder": "http://127.0.0.1:8001/"}),
        help_text="The ladder POSTs each decision here. Only you can see it.",
    )
    field_order = ["url"]

    def clean_url(self) -> str:
        url: str = self.cleaned_data["url"]
        with shown_on_the_form():
            Guard.from_environment().check_url(url)
        return url


class CapsForm(forms.Form):
    dollar_cap = forms.FloatField(
        required=False,
        min_value=0,
        max_value=MOST_DOLLARS,
        help_text="The most that it may spend in all, across its versions and ladders. "
        "An agent that costs money plays past 40 games only within a cap. "
        "A model never passes it. An endpoint's begun matches may.",
    )
    game_cap = forms.IntegerField(
        required=False,
        min_value=0,
        max_value=MOST_GAMES,
        help_text="The most games that it may play in all. "
        "An agent that reports no cost needs this one to play past 40 games.",
    )


class LimitsForm(CapsForm):
    open_to_visitors = forms.BooleanField(
        label="Let visitors play it",
        required=False,
        help_text="In the browser, unrated. Their games count against these caps.",
    )


class NameAndLaddersForm(forms.Form):
    name = forms.CharField(max_length=LONGEST_NAME, help_text="As shown on the leaderboard.")
    ladders = forms.ModelMultipleChoiceField(
        Ladder.objects.all(), widget=forms.CheckboxSelectMultiple
    )

    def __init__(self, *args: Any, entered: Iterable[Ladder] = (), **options: Any) -> None:
        super().__init__(*args, **options)
        shut = Competition.objects.locked().exclude(ladder__in=entered)
        # One that shuts while the form is open is refused by name, when the form is sent.
        if not self.is_bound:
            field: Any = self.fields["ladders"]
            field.queryset = Ladder.objects.exclude(competition__in=shut)

    def clean_name(self) -> str:
        with shown_on_the_form():
            return clean_name(self.cleaned_data["name"])


class AboutForm(NameAndLaddersForm):
    description = forms.CharField(
        required=False, max_length=LONGEST_LINE, help_text="One line, for its public page."
    )
    link = forms.CharField(
        required=False,
        max_length=LONGEST_URL,
        widget=forms.URLInput,
        help_text="To its code or its paper.",
    )
    field_order = ["name", "description", "link"]

    def clean_description(self) -> str:
        with shown_on_the_form():
            return clean_description(self.cleaned_data["description"])

    def clean_link(self) -> str:
        with shown_on_the_form():
            return clean_link(self.cleaned_data["link"])


class EntryForm(NameAndLaddersForm, TeamsForm, CapsForm):
    talk = forms.ChoiceField(
        label="Talk in 2v2",
        required=False,
        choices=[("", DEFAULT_MODE), *((mode, mode) for mode in MODES if mode != DEFAULT_MODE)],
        help_text="How the two seats may confer. To compare modes, register it once for each.",
    )
    partner = forms.CharField(
        label="Partner in 2v2",
        required=False,
        max_length=LONGEST_NAME,
        help_text="Another of your agents, or a reference bot. Left empty, it takes both seats.",
    )

    def __init__(self, *args: Any, **options: Any) -> None:
        super().__init__(*args, **options)
        if not Ladder.objects.filter(format=TWO_AGAINST_TWO).exists():
            del self.fields["talk"], self.fields["partner"]
        if not Ladder.objects.filter(own_teams=True).exists():
            del self.fields["team_paste"], self.fields["team_files"]

    def teams(self) -> GivenTeams:
        """Once it is otherwise valid. It is so no longer if they are illegal."""
        return self.judge(self.cleaned_data["ladders"]) if "team_paste" in self.fields else {}


class RegistrationForm(EntryForm, EndpointForm):
    field_order = ["name", "url", "ladders", *TEAM_FIELDS, "talk", "partner", "games_at_once"]


class InboundRegistrationForm(EntryForm, InboundForm):
    field_order = ["name", "ladders", *TEAM_FIELDS, "talk", "partner", "games_at_once"]
