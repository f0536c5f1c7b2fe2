"""The forms that enter a language model, and swap it."""

from typing import Any

from django import forms
from django.contrib.auth.models import User

from pokeladder.battle.play.agent import Refused
from pokeladder.bots.models.presets import PRESETS
from pokeladder.bots.models.spec import (
    DEFAULT_MAX_TOKENS,
    PRICES,
    STAGES,
    TRAINER_DEFAULTS,
    ModelSpec,
    SettingError,
    parse_spec,
)
from pokeladder.ladder.agents.backends import check_address, check_cap, choose_key
from pokeladder.ladder.agents.keys import seal, unseal
from pokeladder.ladder.forms.agent import EntryForm, GamesAtOnceForm
from pokeladder.ladder.forms.teams import TEAM_FIELDS
from pokeladder.ladder.models import Agent

ADVANCED = [
    *("gate", "gate_threshold", *TRAINER_DEFAULTS),
    *("max_tokens", "max_tokens_name", "temperature", "reasoning_effort", "json_schema"),
    *("input_price", "output_price", "cached_price", "workspace_id", "games_at_once"),
]


def _text(label: str | None = None, help_text: str = "") -> forms.CharField:
    """`parse_spec` judges it, as it does for a file or the API."""
    return forms.CharField(label=label, required=False, help_text=help_text)


class ModelForm(GamesAtOnceForm):
    provider = forms.ChoiceField(choices=[(name, p.title) for name, p in PRESETS.items()])
    model = forms.CharField(help_text="As the provider names it, such as gpt-4o-mini.")
    api_key = forms.CharField(
        label="API key",
        required=False,
        widget=forms.PasswordInput({"autocomplete": "new-password"}),
        help_text="Stored encrypted, never shown, and sent to this base URL alone.",
    )
    base_url = _text("Base URL", "Leave it empty for the provider's usual one.")
    harness = forms.ChoiceField(
        choices=[
            ("plain", "plain: the model makes every decision"),
            ("hybrid", "hybrid: a scorer plays the clear ones"),
            ("trainer", "trainer: the model sees simulated consequences"),
        ]
    )
    gate = forms.ChoiceField(
        required=False,
        choices=[("", "calibrated"), ("gap", "fixed score gap")],
        help_text="How hybrid decides to ask the model.",
    )
    gate_threshold = _text(help_text="A higher one asks the model more often.")
    without = _text("Stages switched off", f"For trainer, any of: {', '.join(STAGES)}.")
    rollouts = _text(
        help_text=f"For each of trainer's plays. Default: {TRAINER_DEFAULTS['rollouts']}."
    )
    close_gap = _text(help_text="A higher one makes trainer take a second look more often.")
    max_tokens = _text(
        help_text=f"For each reply, reasoning included. Default: {DEFAULT_MAX_TOKENS}."
    )
    max_tokens_name = _text(help_text="If your server has another name for max_tokens.")
    temperature = _text()
    reasoning_effort = _text(help_text="Such as low or high, if the model takes it.")
    json_schema = forms.ChoiceField(
        label="Hold replies to a JSON Schema",
        required=False,
        choices=[("", "on your own server only"), ("true", "yes"), ("false", "no")],
    )
    input_price = _text(help_text="Dollars a million tokens, if it is not listed; 0 if it is free.")
    output_price = _text()
    cached_price = _text()
    workspace_id = _text("Workspace ID", "For an Anthropic key that is not tied to one workspace.")

    spec: ModelSpec
    key: str

    def __init__(
        self,
        data: Any = None,
        agent: Agent | None = None,
        owner: User | None = None,
        **options: Any,
    ) -> None:
        self._agent, self._typed_key = agent, ""
        # What a typed key is sealed with, so that no other account can send it anywhere.
        self._typist = f"typed by {agent.owner_id if agent else owner and owner.pk}"
        if agent and agent.backend:
            options["initial"] = _shown(agent.backend.spec) | {"games_at_once": agent.games_at_once}
        super().__init__(data, **options)
        self.order_fields([name for name in self.fields if name != "games_at_once"])
        if agent:
            self.fields["api_key"].help_text = "Leave it empty to keep the key for this base URL."
        if agent and agent.backend and (old := agent.backend.spec).input_price is not None:
            self.fields["input_price"].help_text = (
                f"Now ${old.input_price:g} in and ${old.output_price:g} out, a million tokens. "
                "Left empty, that stays for this model, and is dropped for another."
            )

    def clean_api_key(self) -> str:
        try:
            kept = self.data.get("kept_key", "")
            self._typed_key = self.cleaned_data["api_key"] or unseal(kept, self._typist)
        except (Refused, ValueError):
            raise forms.ValidationError("The key that you typed is lost. Enter it again.") from None
        return self._typed_key

    @property
    def kept_key(self) -> str:
        """Carries a typed key, sealed, over an error in another field."""
        return "" if self.has_error("api_key") else seal(self._typed_key, self._typist)

    @property
    def main_fields(self) -> list[forms.BoundField]:
        return [field for field in self if field.name not in ADVANCED]

    @property
    def advanced_fields(self) -> list[forms.BoundField]:
        return [self[name] for name in ADVANCED]

    def clean(self) -> dict[str, Any]:
        data = self.cleaned_data
        if self.errors:
            return data
        settings = {name: data[name] for name in ModelSpec.model_fields}
        if data["harness"] != "hybrid":
            settings |= {"gate": None, "gate_threshold": None}
        if data["harness"] != "trainer":
            settings |= dict.fromkeys(TRAINER_DEFAULTS)
        try:
            self.spec = parse_spec(settings)
            if self._agent and self._agent.backend:
                self.spec = _following(self._agent.backend.spec, self.spec, bool(data["api_key"]))
            check_address(self.spec)
            self.key = choose_key(self._agent, self.spec, data["api_key"])
            check_cap(self.spec, self._agent.dollar_cap if self._agent else data["dollar_cap"])
        except SettingError as error:
            self.add_error(error.setting if error.setting in self.fields else None, error.problem)
        return data


def _following(old: ModelSpec, new: ModelSpec, has_key: bool) -> ModelSpec:
    """Keeps what the form carries over from doing harm to another provider or model."""
    if (
        has_key
        and new.provider != old.provider
        and new.base_url == old.base_url
        and new.preset.key_variable
    ):
        raise SettingError(
            "base_url", f"This is still the old address. Empty it to use {new.preset.title}'s."
        )
    same_model = (new.provider, new.base_url, new.model) == (old.provider, old.base_url, old.model)
    keeps_prices = same_model and new.input_price is None
    return new.model_copy(update=old.model_dump(include=set(PRICES))) if keeps_prices else new


def _shown(spec: ModelSpec) -> dict[str, Any]:
    """Defaults stay empty, so that they follow a change of provider or gate."""
    shown = spec.model_dump(exclude=set(PRICES)) | {"json_schema": str(spec.json_schema).lower()}
    shown["without"] = ", ".join(spec.without or ())
    for name in ("base_url", "json_schema", "gate_threshold", "max_tokens", *TRAINER_DEFAULTS):
        try:
            if parse_spec(spec.model_dump() | {name: None}) == spec:
                del shown[name]
        except SettingError:
            continue
    return shown


class ModelRegistrationForm(EntryForm, ModelForm):
    field_order = ["name", "provider", "model", "api_key", "base_url", "harness", "ladders"]
    field_order += [*TEAM_FIELDS, "talk", "partner"]
