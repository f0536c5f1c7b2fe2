"""Runs a command in a process forked from one that has already imported the slow libraries."""

import multiprocessing
import os
import subprocess
import sys
import tempfile
from pathlib import Path

_CONTEXT = multiprocessing.get_context("forkserver")
_CONTEXT.set_forkserver_preload(
    [
        *(
            "pytest",
            "tests.support.warm",
            "pokeladder.cli",
            "pokeladder.terminal.agent_arguments",
            "pokeladder.series.games",
        ),
        *(
            "pokeladder.rating.ranks",
            "pokeladder.rating.sequential",
            "django.contrib.admin",
            "django.db.migrations",
        ),
    ]
)


def run(arguments, env, seconds):
    with tempfile.TemporaryDirectory() as folder:
        outputs = Path(folder, "out"), Path(folder, "error")
        process = _CONTEXT.Process(target=_main, args=(arguments, env, outputs))
        process.start()
        process.join(seconds)
        process.kill()
        process.join()
        return subprocess.CompletedProcess(
            arguments, process.exitcode, *map(Path.read_text, outputs)
        )


def _main(arguments, env, outputs):
    from pokeladder.cli import main

    os.environ.clear()
    os.environ.update(env)
    for descriptor, path in enumerate(outputs, 1):
        os.dup2(os.open(path, os.O_WRONLY | os.O_CREAT), descriptor)
    sys.exit(main(arguments))
