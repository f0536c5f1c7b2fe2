"""Real shortages, within this process or one of its own."""

import os
import resource
import subprocess
import sys
from contextlib import contextmanager, suppress

from tests.support.processes import environment

LIMITED = """
import os, resource, sys
resource.setrlimit(getattr(resource, sys.argv[1]), (int(sys.argv[2]), int(sys.argv[3])))
os.execv(sys.executable, [sys.executable, *sys.argv[4:]])
"""


def limited(name, soft, hard=None):
    """The start of a command that runs Python under a limit."""
    return [sys.executable, "-c", LIMITED, name, str(soft), str(hard or soft)]


def pokeladder_under(name, most, *arguments, env=None, **options):
    command = [*limited(name, most), "-m", "pokeladder", *map(str, arguments)]
    # Each of numpy's threads sets memory aside.
    env = environment({"OPENBLAS_NUM_THREADS": 1, **(env or {})})
    done = subprocess.run(command, env=env, capture_output=True, text=True, timeout=120, **options)
    assert "Traceback" not in done.stderr, done.stderr
    return done


@contextmanager
def no_files_to_spare():
    before, held = resource.getrlimit(resource.RLIMIT_NOFILE), []
    resource.setrlimit(resource.RLIMIT_NOFILE, (256, before[1]))
    try:
        with suppress(OSError):
            while True:
                held.append(os.open(os.devnull, os.O_RDONLY))
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_NOFILE, before)
        for descriptor in held:
            os.close(descriptor)
