"""The Node process that mines and proves situations."""

import json
import subprocess
from dataclasses import asdict
from pathlib import Path
from typing import Any, Self

from pokeladder.battle.showdown.install import find_node, install_engine
from pokeladder.battle.showdown.simulator import NODE_FLAGS
from pokeladder.battle.situations.suite import Situation, Verdict


class Workshop:
    def __init__(self, *, stock: bool) -> None:
        self._script: list[Path | str] = [
            Path(__file__).with_name("main.js"),
            install_engine(),
            *["fast"] * (not stock),
        ]

    def __enter__(self) -> Self:
        self._process = subprocess.Popen(
            [find_node(), *NODE_FLAGS, *self._script],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        )
        return self

    def __exit__(self, *error: object) -> None:
        self._process.kill()
        self._process.communicate()

    def ask(self, **question: object) -> Any:
        assert self._process.stdin
        assert self._process.stdout
        print(json.dumps(question), file=self._process.stdin, flush=True)
        return json.loads(self._process.stdout.readline())

    def prove(self, situation: Situation) -> dict[str, Verdict]:
        """From its teams and history alone. Empty if a play is in doubt."""
        proof = self.ask(prove=asdict(situation) | {"proof": None}) or {}
        return {action: Verdict(**verdict) for action, verdict in proof.items()}
