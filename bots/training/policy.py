"""A policy, trained in BattleEnv, as an agent."""

from collections.abc import Callable, Iterator
from typing import Any

from pokeladder.battle.showdown.actions import Action
from pokeladder.bots.remote.protocol import ACTIONS, STATE
from pokeladder.bots.training.features import Encoder, Seen
from pokeladder.bots.training.steps import Choosing, Question, as_step, step_of

Policy = Callable[[Seen], Any]
FIELDS_READ = ("side", "phase", "actions", "state", "type_chart")


def policy_agent(policy: Policy) -> Callable[[dict[str, Any]], str]:
    """A function agent that asks `policy` for each step, as BattleEnv would."""
    if not callable(policy):
        raise TypeError(f"A policy is a function of BattleEnv's observation: not {policy!r}.")

    def agent(request: dict[str, Any]) -> str:
        choosing, encoder = Choosing(_question(request)), Encoder()
        while not (answer := choosing.answer):
            step = as_step(policy(encoder.seen(choosing)))
            if step not in choosing.legal:
                raise ValueError(f"The policy chose {step}, but its mask allows {choosing.legal}.")
            choosing.take(step)
        return answer.action

    vars(agent)["_policy"] = policy
    return agent


def unwrapped(policy: Policy) -> Policy:
    """The policy itself, if this is the agent that was made of one."""
    is_ours = getattr(policy, "__module__", None) == __name__
    return vars(policy)["_policy"] if is_ours else policy


def steps_to(question: Question, action: Action) -> Iterator[tuple[Seen, int]]:
    """What BattleEnv would show on the way to this action, and the step to take each time."""
    choosing, encoder = Choosing(question), Encoder()
    while not choosing.answer:
        step = step_of(action.parts[len(choosing.picked)])
        yield encoder.seen(choosing), step
        choosing.take(step)


def _question(request: dict[str, Any]) -> Question:
    if request.get("talk"):
        raise ValueError("A policy plays singles and doubles, as BattleEnv does, and not 2v2.")
    if missing := [name for name in FIELDS_READ if name not in request]:
        raise ValueError(f"A policy needs a decide request that has {', '.join(missing)}.")
    return Question(
        request["side"],
        request["phase"],
        ACTIONS.validate_python(request["actions"]),
        STATE.validate_python(request["state"]),
        request["type_chart"],
    )
