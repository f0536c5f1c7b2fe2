"""`Rollouts`, as docs/rollouts.md describes it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from statistics import fmean
from typing import Any, Literal, Self

from pokeladder.battle.base.errors import UserError
from pokeladder.battle.base.seats import TWO_AGAINST_TWO
from pokeladder.battle.rollouts.engines import call, dex_of
from pokeladder.battle.rollouts.view import describe_view
from pokeladder.battle.showdown.actions import legal_actions
from pokeladder.battle.showdown.channels import channel
from pokeladder.battle.showdown.dex import Dex
from pokeladder.battle.showdown.engines import installed, why_missing
from pokeladder.battle.showdown.install import ENGINE_VERSION
from pokeladder.battle.view.observation import Observation

NEEDED_FIELDS = ("format", "log", "request")
MOST_GUESSES = 64
MOST_TURNS = 100
# So that no one call to the simulator is long.
TURNS_A_CALL = 2000


@dataclass(frozen=True, slots=True)
class Guess:
    """One team that the foe may have. `paste` is in Showdown's export format."""

    paste: str
    # The species that it is taken to have brought.
    picks: tuple[str, ...]


@dataclass(frozen=True, slots=True)
class Rollout:
    """`own_hp` and `foe_hp` are by Pokémon, from 0 to 100, when it ended."""

    guess: int
    result: Literal["win", "loss", "draw"] | None
    value: float
    own_hp: dict[str, float]
    foe_hp: dict[str, float]
    log: tuple[str, ...]


@dataclass(frozen=True, slots=True)
class Consequences:
    action: str
    rollouts: tuple[Rollout, ...]

    @property
    def wins(self) -> int:
        return sum(rollout.result == "win" for rollout in self.rollouts)

    @property
    def losses(self) -> int:
        return sum(rollout.result == "loss" for rollout in self.rollouts)

    @property
    def value(self) -> float:
        return fmean(rollout.value for rollout in self.rollouts)


class Rollouts:
    """Plays the position of a `decide` request forward, against guesses at what is hidden."""

    def __init__(
        self,
        decide: Mapping[str, Any],
        *,
        seed: int | str = 0,
        guesses: int = 8,
        foe_teams: Sequence[str] = (),
    ) -> None:
        _require_count("guesses", guesses, MOST_GUESSES)
        if not isinstance(decide, Mapping):
            raise UserError("Rollouts takes the `decide` request, as a dict.")
        if missing := [name for name in NEEDED_FIELDS if name not in decide]:
            raise UserError(
                f"Rollouts needs the whole `decide` request, and this lacks {', '.join(missing)}. "
                "An agent that uses it must not `omit` format, log or request."
            )
        if decide["format"] == TWO_AGAINST_TWO:
            raise UserError("Rollouts plays singles and doubles, and not 2v2.")
        teams = [foe_teams] if isinstance(foe_teams, str) else foe_teams
        if not _is_texts(teams):
            raise UserError("`foe_teams` must be a list of pastes, each a string.")
        if not _is_texts(decide["log"]) or "|gen|" not in "".join(decide["log"]):
            raise UserError("The request's `log` must be the whole list of lines that was sent.")
        if not isinstance(decide["request"], dict) or "side" not in decide["request"]:
            raise UserError("The request's `request` must be Showdown's own, as it was sent.")
        self._format, self._log, self._request = (decide[name] for name in NEEDED_FIELDS)
        self._log = list(self._log)
        self._engine = str(decide.get("engine", ENGINE_VERSION))
        if self._engine not in installed():
            raise UserError(why_missing(self._engine))
        self._setting = {"seed": str(seed), "guesses": max(len(teams), guesses), "teams": [*teams]}
        self._dex: Dex | None = None

    @classmethod
    def _of(cls, observation: Observation, **options: Any) -> Self:
        """For our own agents, which are sent no message."""
        decide = {name: getattr(observation, name) for name in (*NEEDED_FIELDS, "engine")}
        rollouts = cls(decide, **options)
        rollouts._dex = observation.dex
        return rollouts

    @cached_property
    def _position(self) -> dict[str, Any]:
        dex = self._dex or dex_of(self._engine, self._format)
        return {"view": describe_view(dex, self._format, self._log, self._request), **self._setting}

    @cached_property
    def _legal(self) -> list[str]:
        return [action.id for action in legal_actions(self._request)]

    @cached_property
    def guesses(self) -> tuple[Guess, ...]:
        found = call(self._engine, "guess", position=self._position)
        return tuple(Guess(guess["paste"], tuple(guess["picks"])) for guess in found)

    def play(self, action: str, count: int = 32, *, turns: int = 1) -> Consequences:
        """The nth rollout of every action meets the same guess, reply and luck."""
        _require_count("count", count)
        _require_count("turns", turns, MOST_TURNS)
        if action not in self._legal:
            raise UserError(
                f"{action!r} is not the id of a legal action, such as {self._legal[0]!r}."
            )
        step = TURNS_A_CALL // turns
        rollouts = (
            rollout
            for first in range(0, count, step)
            for rollout in self._told([action], range(count)[first : first + step], turns)[0]
        )
        return Consequences(action, tuple(rollouts))

    def _told(self, actions: list[str], numbers: range, turns: int) -> list[list[Rollout]]:
        """For each action, these of its rollouts."""
        side = self._request["side"]["id"]
        return [
            [Rollout(**told | {"log": tuple(channel(told["log"], side))}) for told in each]
            for each in self._call("tell", actions, numbers, turns)
        ]

    def _values(self, actions: list[str], numbers: range, turns: int) -> list[list[float]]:
        """For each action, the `value` of these of its rollouts, and nothing that costs more."""
        values: list[list[float]] = self._call("value", actions, numbers, turns)
        return values

    def _call(self, op: str, actions: list[str], numbers: range, turns: int) -> Any:
        return call(
            self._engine,
            op,
            position=self._position,
            actions=actions,
            numbers=[*numbers],
            turns=turns,
        )


def _is_texts(value: object) -> bool:
    return isinstance(value, list | tuple) and all(isinstance(each, str) for each in value)


def _require_count(name: str, count: object, most: int | None = None) -> None:
    if not isinstance(count, int) or count < 1 or (most and count > most):
        limits = f"from 1 to {most}" if most else "of at least 1"
        raise UserError(f"`{name}` must be a whole number {limits}, not {count!r}.")
