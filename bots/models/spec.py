"""Which model plays, where, and how: as a TOML file, a form or the API gives it."""

import hashlib
import json
import re
from collections.abc import Mapping
from difflib import get_close_matches
from typing import Annotated, Any, Literal, get_args

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError
from yarl import URL

from pokeladder.battle.base.errors import UserError
from pokeladder.bots.models.presets import PRESETS, Preset
from pokeladder.bots.remote.address_guard import LONGEST_URL
from pokeladder.bots.remote.protocol import LONGEST_MODEL_NAME

# Any change to what a harness sends, or to how it reads or gates, takes a new number.
HARNESS_VERSIONS = {"plain": 1, "hybrid": 1, "trainer": 1}
TrainerStage = Literal["recall", "brief", "rank", "shortlist", "simulate", "choose", "second_look"]
STAGES: tuple[TrainerStage, ...] = get_args(TrainerStage)
TRAINER_DEFAULTS = {"without": None, "rollouts": 32, "close_gap": 0.1}
DEFAULT_THRESHOLDS = {"calibrated": 0.65, "gap": 0.05}
DEFAULT_MAX_TOKENS = 2048
LONGEST_KEY = 2000
PRICES = ("input_price", "output_price", "cached_price")
# They say who pays and how much, and nothing of how it plays.
BILLING = {*PRICES, "workspace_id"}

Lowered = BeforeValidator(lambda value: value.strip().lower() if isinstance(value, str) else value)
Listed = BeforeValidator(
    lambda value: re.findall(r"[^\s,]+", value.lower()) if isinstance(value, str) else value
)
# Dollars for a million tokens.
Price = Annotated[float, Field(ge=0, le=10_000)]


class SettingError(UserError):
    def __init__(self, setting: str, problem: str) -> None:
        super().__init__(f"{setting}: {problem}")
        self.setting, self.problem = setting, problem


class ModelSpec(BaseModel):
    """Made by `parse_spec`, which fills in the defaults. It never holds the key."""

    model_config = ConfigDict(
        frozen=True, extra="forbid", allow_inf_nan=False, str_strip_whitespace=True
    )

    provider: Annotated[str, Lowered] = "custom"
    base_url: Annotated[str, Field(max_length=LONGEST_URL)] = ""
    model: Annotated[str, Field(min_length=1, max_length=LONGEST_MODEL_NAME)]
    harness: Annotated[Literal["plain", "hybrid", "trainer"], Lowered] = "plain"
    gate: Annotated[Literal["calibrated", "gap"] | None, Lowered] = None
    gate_threshold: Annotated[float, Field(ge=0, le=10)] | None = None
    without: Annotated[tuple[TrainerStage, ...] | None, Listed] = None
    rollouts: Annotated[int, Field(ge=1, le=512)] | None = None
    close_gap: Annotated[float, Field(ge=0, le=10)] | None = None
    max_tokens: Annotated[int, Field(ge=16, le=200_000)] = DEFAULT_MAX_TOKENS
    max_tokens_name: Annotated[str, Field(max_length=40)] | None = None
    temperature: Annotated[float, Field(ge=0, le=2)] | None = None
    reasoning_effort: Annotated[Annotated[str, Field(pattern="^[a-z]{1,16}$")] | None, Lowered] = (
        None
    )
    json_schema: bool | None = None
    input_price: Price | None = None
    output_price: Price | None = None
    cached_price: Price | None = None
    workspace_id: Annotated[str, Field(max_length=80)] | None = None

    @property
    def preset(self) -> Preset:
        return PRESETS[self.provider]

    @property
    def is_hosted(self) -> bool:
        """At a known provider's own address, and so out of its owner's hands."""
        return bool(self.preset.key_variable) and self.base_url == self.preset.base_url

    @property
    def is_metered(self) -> bool:
        """Whether its cost rests on nothing that its owner says."""
        return self.is_hosted and self.input_price is None

    @property
    def public_settings(self) -> dict[str, Any]:
        apart = {"provider", "base_url", "model", "harness", *BILLING}
        settings = self.model_dump(exclude=apart, exclude_none=True)
        return settings | ({"without": ", ".join(self.without)} if self.without else {})

    @property
    def harness_label(self) -> str:
        return f"{self.harness}-{HARNESS_VERSIONS[self.harness]}"

    @property
    def version(self) -> str:
        """It changes with all that could change the play: not with a price, or the key."""
        # Unset settings are left out, so that a new optional one changes no version.
        playing = self.model_dump(exclude=BILLING, exclude_none=True)
        digest = hashlib.sha256(json.dumps(playing, sort_keys=True).encode()).hexdigest()
        return f"{self.model.rpartition('/')[2][:40]}+{self.harness_label}+{digest[:8]}"


def parse_spec(settings: Mapping[str, Any]) -> ModelSpec:
    """Raises SettingError, which never repeats a value: a key may have been put anywhere."""
    given = {name: value for name, value in settings.items() if value not in (None, "")}
    try:
        spec = ModelSpec.model_validate(given)
    except ValidationError as error:
        raise _explained(error) from None
    if not spec.model.isprintable():
        raise SettingError("model", "It must be printable text.")
    if (spec.input_price is None) != (spec.output_price is None) or (
        spec.input_price is None and spec.cached_price is not None
    ):
        raise SettingError("input_price", "Give the input and the output price, or no price.")
    spec = spec.model_copy(update=_address(spec) | _gate(spec) | _trainer(spec))
    _check_provider_settings(spec)
    # A schema that changes with each position would defeat a hosted provider's prompt cache.
    by_default = not spec.preset.key_variable
    schema = by_default if spec.json_schema is None else spec.json_schema
    return spec.model_copy(update={"json_schema": schema})


def _explained(error: ValidationError) -> SettingError:
    problem = min(error.errors(), key=lambda problem: problem["type"] != "extra_forbidden")
    setting = str(problem["loc"][0])[:30]
    if problem["type"] != "extra_forbidden":
        return SettingError(setting, f"{problem['msg']}.")
    similar = get_close_matches(setting, ModelSpec.model_fields, n=1)
    return SettingError(setting, "No such setting." + "".join(f" Try {s}." for s in similar))


def _address(spec: ModelSpec) -> dict[str, Any]:
    provider = {re.sub(r"\W", "", name): name for name in PRESETS}.get(
        re.sub(r"[\W_]", "", spec.provider)
    )
    if provider is None:
        raise SettingError("provider", f"It must be one of: {', '.join(PRESETS)}.")
    base_url = spec.base_url or PRESETS[provider].base_url
    base_url = base_url.rstrip("/").removesuffix("/chat/completions")
    if not base_url:
        raise SettingError("base_url", "Give a provider, or the base URL of the API.")
    try:
        url = URL(base_url)
    except ValueError:
        raise SettingError("base_url", "That is not a usable URL.") from None
    if url.raw_user or url.raw_password or "?" in base_url or "#" in base_url:
        raise SettingError("base_url", "It must hold no password, ? or #. Give the key apart.")
    hosted = {p.base_url: name for name, p in PRESETS.items() if p.key_variable}
    return {"provider": hosted.get(base_url, provider), "base_url": base_url}


def _check_provider_settings(spec: ModelSpec) -> None:
    if spec.workspace_id and spec.provider != "anthropic":
        raise SettingError("workspace_id", "Only Anthropic has this.")
    # The pattern also keeps a key, pasted in the wrong place, from being stored in the clear.
    if spec.workspace_id and not re.fullmatch(r"wrkspc_[A-Za-z0-9]+", spec.workspace_id):
        raise SettingError("workspace_id", "Give the workspace's id, which begins wrkspc_.")
    if not (name := spec.max_tokens_name):
        return
    # Under a name that it ignores, replies would have no limit, and a cap could not be kept.
    if spec.is_hosted:
        raise SettingError(
            "max_tokens_name", f"{spec.preset.title} is sent the name that it reads."
        )
    if not re.fullmatch(r"(max|n_|num_)[A-Za-z_]+", name):
        raise SettingError("max_tokens_name", "Give a name such as max_completion_tokens.")


def _gate(spec: ModelSpec) -> dict[str, Any]:
    if spec.harness != "hybrid":
        if spec.gate or spec.gate_threshold is not None:
            raise SettingError("gate", "Only the hybrid harness has a gate.")
        return {}
    gate = spec.gate or "calibrated"
    threshold = DEFAULT_THRESHOLDS[gate] if spec.gate_threshold is None else spec.gate_threshold
    if gate == "calibrated" and threshold > 1:
        raise SettingError("gate_threshold", "For the calibrated gate it is a probability.")
    return {"gate": gate, "gate_threshold": threshold}


def _trainer(spec: ModelSpec) -> dict[str, Any]:
    given = spec.model_dump(include={"rollouts", "close_gap"}, exclude_none=True)
    # In one order, so that the same stages make the same version.
    without = tuple(stage for stage in STAGES if stage in (spec.without or ()))
    if spec.harness != "trainer":
        if given or without:
            raise SettingError(next(iter(given), "without"), "Only the trainer harness has this.")
        return {"without": None}
    return TRAINER_DEFAULTS | given | {"without": without or None}


def check_key(spec: ModelSpec, typed: str) -> str:
    key = typed.strip()
    if not re.fullmatch(rf"[!-~]{{0,{LONGEST_KEY}}}", key):
        raise SettingError("api_key", "A key is plain ASCII, with no spaces.")
    if spec.is_hosted and not key:
        raise SettingError("api_key", f"{spec.preset.title} needs a key.")
    return key
