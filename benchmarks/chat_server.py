"""The usual set-up: poke-env's players on Showdown's chat server. Prints when each game ended.

That server binds every interface and calls outside hosts, so `finishing_times` runs this in a
network namespace that has only loopback. It needs Linux, `unshare` and `ip`.
"""

import asyncio
import json
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from pokeladder.battle.showdown.install import find_node, install_engine

# With its own process ids too, so that the server's children end when it does.
ISOLATED = ("unshare", "--map-root-user", "--net", "--pid", "--fork", "--kill-child")
PORT = 8000
BATTLES_AT_ONCE = 20
FOLDERS_EXPECTED = ("logs/repl", "logs/chat", "logs/modlog", "logs/tickets", "config/chat-plugins")
CONFIG = """
Object.assign(exports, {
  bindaddress: '127.0.0.1', nothrottle: true, noipchecks: true, noguestsecurity: true, repl: false,
});
exports.subprocesses.simulator = 2;
"""


def finishing_times(games: int) -> list[float]:
    install_engine()
    command = [*ISOLATED, sys.executable, "-m", "benchmarks.chat_server", str(games)]
    times: list[float] = json.loads(subprocess.check_output(command))
    return times


def _start_server(folder: Path) -> None:
    modules = install_engine() / "node_modules"
    (folder / "node_modules").symlink_to(modules)
    # A copy, since it writes beside its code.
    home = shutil.copytree(modules / "pokemon-showdown", folder / "server")
    for name in FOLDERS_EXPECTED:
        (home / name).mkdir(parents=True, exist_ok=True)
    example = (home / "config/config-example.js").read_text()
    for place in ("config", "dist/config"):
        (home / place / "config.js").write_text(example + CONFIG)
    with (folder / "output").open("w") as output:
        command = [find_node(), "dist/server/index.js", str(PORT)]
        server = subprocess.Popen(command, cwd=home, stdout=output, stderr=output)
    while server.poll() is None:
        with socket.socket() as probe:
            if probe.connect_ex(("127.0.0.1", PORT)) == 0:
                return
        time.sleep(0.2)
    sys.exit(f"The chat server did not start:\n{(folder / 'output').read_text()}")


async def _play(games: int) -> list[float]:
    from poke_env import MaxBasePowerPlayer, RandomPlayer

    times: list[float] = []

    class Timed(MaxBasePowerPlayer):
        def _battle_finished_callback(self, battle: Any) -> None:
            times.append(time.time())

    options: dict[str, Any] = {"max_concurrent_battles": BATTLES_AT_ONCE, "log_level": 50}
    await Timed(**options).battle_against(RandomPlayer(**options), n_battles=games)
    return times


@contextmanager
def serving() -> Iterator[None]:
    if [name for _, name in socket.if_nameindex()] != ["lo"]:
        sys.exit("This runs only where there is no network. Use benchmarks.throughput.")
    # The first process of a namespace ignores the signals for which it has no handler.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        _start_server(Path(folder))
        yield


def main(games: int) -> None:
    with serving():
        print(json.dumps(asyncio.run(_play(games))), flush=True)


if __name__ == "__main__":
    main(int(sys.argv[1]))
