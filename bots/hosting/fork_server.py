"""Forks the copies of a user's agent: fork_server.py SOURCE NAME FORMAT SEEDED.

Importing poke-env and reading its data takes seconds, so it is done once, here. The user's code is
loaded after the fork, and so may start threads. Stdin is a socket: each descriptor that arrives on
it is a new copy's connection, and when it closes, every copy ends, however stuck.
"""

import asyncio
import gc
import os
import signal
import socket
import sys
import threading
import traceback
from contextlib import suppress

import numpy as np
from poke_env import concurrency
from poke_env.data import GenData

from pokeladder.bots.hosting import guest

LOOP = concurrency.POKE_LOOP


def main(source: str, name: str, format_id: str, seeded: str) -> None:
    control = socket.socket(fileno=os.dup(0))
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    # What the agent prints goes to stderr.
    os.dup2(2, 1)
    with suppress(Exception):
        GenData.from_format(format_id)
    # A fork would lose the loop's thread, and share its descriptors.
    LOOP.call_soon_threadsafe(LOOP.stop)
    concurrency._t.join()
    LOOP.close()
    # Or each copy's first full collection would walk, and so copy, all of that data.
    gc.freeze()
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    try:
        while descriptors := socket.recv_fds(control, 1, 1)[1]:
            with socket.socket(fileno=descriptors[0]) as connection:
                if os.fork() == 0:
                    control.close()
                    _be_a_copy(connection, source, name, format_id, seeded)
    finally:
        os.killpg(0, signal.SIGKILL)


def _be_a_copy(connection: socket.socket, *agent: str) -> None:
    try:
        signal.signal(signal.SIGCHLD, signal.SIG_DFL)
        connection.set_inheritable(False)
        np.random.seed()
        # Made anew in place, since poke-env holds it as a default argument.
        type(LOOP).__init__(LOOP)
        threading.Thread(target=_run_loop, daemon=True).start()
        guest.serve(connection, *agent)
    except ConnectionError:
        pass
    except BaseException:
        traceback.print_exc()
    finally:
        os._exit(0)


def _run_loop() -> None:
    asyncio.set_event_loop(LOOP)
    LOOP.run_forever()


if __name__ == "__main__":
    main(*sys.argv[1:])
