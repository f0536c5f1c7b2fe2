"""Games go on while the stack is harmed.

The long run is: pytest tests/worker/test_chaos.py -s --chaos-games 2000
"""

import gc
import io
import json
import signal
import subprocess
import time
import zipfile
from collections import Counter, defaultdict
from itertools import count

import pytest

from tests.support.cast import after, first_action
from tests.support.chaos import DEADLINE_SECONDS, Stack
from tests.support.clients import by_name, kept_running
from tests.support.processes import COMMAND, LADDER, environment, running, until

pytestmark = pytest.mark.stack

HARMS = [
    *("kill_simulators", "kill_lanes", "flush_redis", "freeze_a_worker", "restart_postgres"),
    *("kill_workers", "stop_and_start", "kill_a_gateway", "freeze_a_gateway"),
]
HARMLESS = ("flush_redis", "stop_and_start", "kill_a_gateway", "freeze_a_gateway")
INBOUND = ("client", "relayed")
OPEN = """
from benchmarks.scratch import enter
from pokeladder.ladder.agents.inbound import issue_url
from pokeladder.server.startup import open_site
open_site()
Match.objects.all().delete()
Ladder.objects.update(deadline_seconds={deadline}, turn_cap={turn_cap}, game_cap=0)
# Or upkeep would queue their rating matches whenever the others had ended.
Entrant.objects.filter(agent__bot__in=["glance", "lookahead"]).update(retired=True)
for name, url in zip("ab", {urls}):
    enter(name, url=url, games_at_once=8)
for name, port in zip({inbound}, {ports}):
    agent = enter(name, is_inbound=True, games_at_once=2).agent
    print(issue_url(agent, f"http://127.0.0.1:{{port}}"))
"""
# Keeps both lanes busy: bots against bots, endpoints against a bot, and against each other.
TOP_UP = """
INSERT INTO ladder_match (
    key, ladder_id, first_id, second_id, deal, secret, lane, state, planned, begun, attempt,
    failures_in_a_row, held_until, last_failure, brought
)
SELECT left(md5(random()::text), 15), one.ladder_id, one.id, other.id, {deal} + n,
    md5(random()::text), '{lane}', 'queued', false, false, 0, 0, now(), '', '[]'
FROM generate_series(1, {count}) n, ladder_entrant one, ladder_entrant other
WHERE one.agent_id = (SELECT id FROM ladder_agent WHERE name = '{first}')
    AND other.agent_id = (SELECT id FROM ladder_agent WHERE name = '{second}')
RETURNING id
"""
PAIRS = {
    "computing": [("max-damage", "random", 8)],
    "waiting": [("a", "random", 2), ("b", "max-damage", 2), ("a", "b", 2)],
    "inbound": [("client", "a", 1), ("relayed", "random", 1), ("client", "relayed", 1)],
}
UNPLAYED = "SELECT lane FROM ladder_match WHERE state NOT IN ('finished', 'void')"
OF_INBOUND = """ AND first_id IN (
    SELECT e.id FROM ladder_entrant e JOIN ladder_agent a ON a.id = agent_id WHERE is_inbound
)"""


def test_nothing_is_lost_and_nobody_blamed(serve, tmp_path, request):
    least, asked = request.config.getoption("--chaos-games"), defaultdict(list)

    errors = []

    def decide(message):
        asked[message["game_id"], message["side"]].append((time.time(), message["decision_id"]))
        errors.append(message["error"])
        # Kept, they would make this process pause for seconds to collect garbage, and so time out.
        for server in servers:
            server.messages.clear()
            server.requests.clear()
        time.sleep(0.05)
        return first_action(message, usage={"cost_usd": 0})

    servers, harms, deals = [serve(decide=decide) for _ in "ab"], [], count(0, 100)

    gc.freeze()
    request.addfinalizer(gc.unfreeze)

    def games():
        return stack.rows("SELECT games FROM ladder_ladder")[0][0]

    def play_on(more):
        """Until both lanes have got somewhere: three failures with no progress void a match."""
        before, begun = games(), stack.rows(UNPLAYED.replace("lane", "id") + " AND begun")

        def has_moved():
            unplayed = Counter(lane for (lane,) in stack.rows(UNPLAYED))
            inbound = len(stack.rows(UNPLAYED + OF_INBOUND))
            unplayed.update(inbound=3 * inbound, waiting=-inbound)
            for kind, pairs in PAIRS.items():
                for first, second, size in pairs if unplayed[kind] < 8 else ():
                    lane = kind.replace("inbound", "waiting")
                    names = {"lane": lane, "first": first, "second": second}
                    stack.rows(TOP_UP.format(deal=next(deals), count=size, **names))
            left = stack.rows(UNPLAYED.replace("lane", "id") + " AND failures_in_a_row > 0")
            return games() >= before + more and not set(left) & set(begun)

        until(has_moved, 600)

    with Stack(tmp_path / "home", {server.port for server in servers}) as stack:
        urls, turn_cap = [server.url for server in servers], 300 if least > 500 else 12
        settings = {"deadline": DEADLINE_SECONDS, "turn_cap": turn_cap, "inbound": INBOUND}
        opening = OPEN.format(urls=urls, ports=(stack.web_port, stack.up_port), **settings)
        for_the_client, for_the_relay = stack.shell(opening).split()
        stack.start()
        bots = stack.enter_context(kept_running(for_the_client, choose=after(0.05, by_name)))
        relay = [*COMMAND, "connect", servers[1].url, for_the_relay]
        stack.enter_context(running(relay, env=environment(), stderr=subprocess.DEVNULL))
        while len(harms) < len(HARMS) or games() < least:
            play_on(max(least // (3 * len(HARMS)), 2))
            harm, started = HARMS[len(harms) % len(HARMS)], time.time()
            getattr(stack, harm)()
            harms.append((harm, started, time.time()))
        until(lambda: not stack.rows(UNPLAYED), 600)
        until(lambda: not stack.orphans(), 30)
        bundle = stack.up.read(f"{LADDER}/bundle")
        matches = stack.rows(
            "SELECT state, count(g.number), max(attempt) FROM ladder_match m "
            "LEFT JOIN ladder_game g ON g.match_id = m.id GROUP BY m.id"
        )
        entrants = stack.rows(
            "SELECT wins + losses + draws, paused, last_fault FROM ladder_entrant"
        )
        stack.stop()
        until(lambda: not stack.processes(), 30)

    lines = zipfile.ZipFile(io.BytesIO(bundle)).read("games.jsonl").splitlines()
    logs = [json.loads(line) for line in lines]
    assert {(state, stored) for state, stored, _ in matches} == {("finished", 2)}
    assert len({log["game_id"] for log in logs}) == len(logs) == 2 * len(matches) >= least
    assert sum(played for played, *_ in entrants) == 2 * len(logs)
    (tmp_path / "bundle.zip").write_bytes(bundle)
    verified = subprocess.check_output([*COMMAND, "verify", tmp_path / "bundle.zip", "--json"])
    assert json.loads(verified)["verified"] == len(logs)

    assert not [entrant for _, *entrant in entrants if any(entrant)]
    assert not [log["game_id"] for log in logs if log["forfeits"]]
    # Only an agent whose gateway went has been waited for, and it lost no excuse by that.
    names = {(log["game_id"], p["side"]): p["name"] for log in logs for p in log["players"]}
    assert {names[log["game_id"], w["side"]] for log in logs for w in log["waits"]} <= {*INBOUND}
    assert not [d for log in logs for d in log["decisions"] if "excused_ms" in d]
    assert set(INBOUND) <= set(names.values())
    assert 1 < len(bots) <= 1 + sum(h in ("stop_and_start", "kill_a_gateway") for h, *_ in harms)
    assert not [d for log in logs for d in log["decisions"] if d["source"] == "autopilot"]
    assert not any(errors)

    repeats = 0
    for seat, questions in asked.items():
        again = sum(times > 1 for times in Counter(q for _, q in questions).values())
        first, last = questions[0][0], questions[-1][0]
        met = [h for h, start, end in harms if start <= last and end >= first - 1]
        assert again <= sum(harm not in HARMLESS for harm in met), (seat, met)
        repeats += again
    resumed = sum(attempts > 1 for *_, attempts in matches)
    assert resumed and repeats
    print(
        f"\n{len(logs)} games, {len({game for game, _ in asked})} with an endpoint; "
        f"{len({game for (game, _), name in names.items() if name in INBOUND})} inbound; "
        f"{dict(Counter(harm for harm, *_ in harms))}; {resumed} matches resumed; "
        f"{repeats} of {sum(map(len, asked.values()))} decisions asked again; "
        f"stopped in {max(stack.stop_seconds):.1f} s at most"
    )


FROZEN_IN_A_TRANSACTION = """
import os, signal
import pokeladder.worker.tasks
from django.db import connection, transaction
connection.close()
with transaction.atomic():
    Ladder.objects.update(name="frozen")
    print("locked", flush=True)
    os.kill(os.getpid(), signal.SIGSTOP)
"""


def test_a_worker_frozen_inside_a_transaction_loses_its_locks(tmp_path):
    with Stack(tmp_path / "home", set()) as stack:
        stack.shell("from pokeladder.server.startup import open_site; open_site()")
        command = [*COMMAND, "shell", "-v0", "-c", FROZEN_IN_A_TRANSACTION]
        options = {"env": environment(stack.env), "stdout": subprocess.PIPE}
        with running(command, signal.SIGKILL, **options) as worker:
            assert worker.stdout.readline() == "locked\n"
            unlocked = "SELECT name FROM ladder_ladder FOR UPDATE SKIP LOCKED"
            assert until(lambda: stack.rows(unlocked)) == [("Gen 9 Random Battle",)]
            assert worker.poll() is None
