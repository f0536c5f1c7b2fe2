"""Decisions as BattleEnv's steps, in a .npz file that need not fit in memory."""

import shutil
import tempfile
import zipfile
from pathlib import Path
from typing import IO, Any

import numpy as np

from pokeladder.battle.base.errors import UserError
from pokeladder.battle.play.asking import Decision
from pokeladder.battle.play.log import GameLog
from pokeladder.battle.view.observation import Observation
from pokeladder.bots.training.features import size
from pokeladder.bots.training.policy import steps_to
from pokeladder.bots.training.steps import PARTS, Question

Row = dict[str, Any]
# By name, each array's type and the shape of one row.
ARRAYS: dict[str, tuple[str, tuple[int, ...]]] = {
    "observation": ("<f4", (size(0),)),
    "action_mask": ("|i1", (PARTS,)),
    "action": ("<i8", ()),
    "autopilot": ("|b1", ()),
    "result": ("<f4", ()),
    "episode": ("<i8", ()),
}


def step_rows(log: GameLog, observation: Observation, decision: Decision) -> list[Row]:
    if log.rules.is_2v2:
        raise UserError("it is a 2v2 game, and --arrays is for singles and doubles")
    action = next(action for action in observation.actions if action.id == decision.action)
    about = {
        "side": decision.side,
        "autopilot": decision.source == "autopilot",
        "result": 2 * log.points_for(decision.side) - 1,
    }
    return [
        {**seen, "action": step, **about}
        for seen, step in steps_to(Question.of(observation), action)
    ]


class StepArrays:
    """An array's header holds its length, so the rows wait in `folder` until that is known."""

    def __init__(self, folder: Path) -> None:
        self.steps = self._episodes = 0
        self._files = {name: tempfile.TemporaryFile(dir=folder) for name in ARRAYS}  # noqa: SIM115

    def add_game(self, rows: list[Row]) -> None:
        for side in sorted({row["side"] for row in rows}):
            own = [row | {"episode": self._episodes} for row in rows if row["side"] == side]
            for name, (dtype, _) in ARRAYS.items():
                self._files[name].write(np.array([row[name] for row in own], dtype).tobytes())
            self._episodes += 1
        self.steps += len(rows)

    def save(self, out: IO[bytes]) -> None:
        with zipfile.ZipFile(out, "w", zipfile.ZIP_DEFLATED) as archive:
            for name, (dtype, shape) in ARRAYS.items():
                header = {"descr": dtype, "fortran_order": False, "shape": (self.steps, *shape)}
                with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                    np.lib.format.write_array_header_1_0(member, header)
                    self._files[name].seek(0)
                    shutil.copyfileobj(self._files[name], member)

    def close(self) -> None:
        for file in self._files.values():
            file.close()
