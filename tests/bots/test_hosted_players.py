"""A poke-env Player sees here what it sees on a server, alone in its process or sharing one."""

import asyncio
import json
import shutil
import sys
import textwrap
from pathlib import Path
from types import ModuleType

import poke_env
import pytest

from pokeladder.bots.hosting import copies, guest, sharing
from pokeladder.bots.hosting.host import hosted_player, hosting
from pokeladder.bots.hosting.notes import Notes
from tests.support.games import asked, play

RANDOM = "gen9randombattle"
VGC = "gen9championsvgc2026regmb"
PLAYERS = """
    import asyncio, atexit, json, os, pickle, time
    import poke_env
    from poke_env.player import ForfeitBattleOrder, RandomPlayer

    class Curious(RandomPlayer):
        def __init__(self, **kwargs):
            super().__init__(save_replays="replays", accept_open_team_sheet=True, **kwargs)
            self.seen = {"format": kwargs["battle_format"], "calls": [], "from": poke_env.__file__}
            atexit.register(self.save)

        def __getstate__(self):
            return {"seen": self.seen, "battles": self.battles}

        def save(self):
            self.seen["finished"] = self.n_finished_battles
            self.seen["whole"] = sum(bool(battle.team) for battle in self.battles.values())
            assert pickle.loads(pickle.dumps(self)).seen == self.seen
            with open("seen.json", "w") as file:
                json.dump(self.seen, file)

        async def _create_battle(self, split_message):
            self.seen["calls"].append("create")
            return await super()._create_battle(split_message)

        async def _handle_battle_request(self, battle, **options):
            self.seen["calls"].append("request")
            self.seen["foe"] = battle.opponent_username
            self.seen["own"] = len(battle.teampreview_team)
            self.seen["sheets"] = sum(bool(p.moves) for p in battle.opponent_team.values())
            self.later = asyncio.create_task(super()._handle_battle_request(battle, **options))

    class Quitter(RandomPlayer):
        def choose_move(self, battle):
            return ForfeitBattleOrder()

    class Plain(RandomPlayer):
        def choose_move(self, battle):
            if battle.turn == 2 and os.path.exists("trouble"):
                trouble = open("trouble").read()
                os.remove("trouble")
                exec(trouble)
            assert getattr(self, "note", battle) is battle
            return super().choose_move(battle)
"""


@pytest.fixture
def project(tmp_path, monkeypatch):
    (tmp_path / "mybot.py").write_text(textwrap.dedent(PLAYERS))
    monkeypatch.chdir(tmp_path)
    return tmp_path


def faults(logs):
    return [decision.cause for log in logs for decision in log.decisions if decision.cause]


@pytest.mark.stack
async def test_every_hook_and_option_works_on_the_projects_own_poke_env(simulator, project):
    shutil.copytree(Path(poke_env.__file__).parent, project / "poke_env")
    async with hosting("mybot.py:Curious", VGC, copies=1) as host:
        options = {"format": VGC, "open_sheets": True, "turn_cap": 2}
        player = hosted_player(host)
        logs = [
            await play(simulator, player, "random", match=f"m{n}", **options) for n in range(12)
        ]
    seen = json.loads((project / "seen.json").read_text())
    assert faults(logs) == []
    assert seen.pop("calls")[:2] == ["create", "request"]
    assert Path(seen.pop("from")).is_relative_to(project)
    assert (seen.pop("format"), seen.pop("foe")) == (VGC, "Rival")
    assert seen == {"own": 6, "sheets": 6, "finished": 12, "whole": 10}
    assert len([*project.glob("replays/*.html")]) == 12


@pytest.mark.stack
async def test_a_player_that_does_not_answer_holds_up_no_hello(simulator, project):
    (project / "trouble").write_text("time.sleep(60)")
    async with hosting("mybot.py:Plain", RANDOM, copies=2) as host:
        assert await host.next_team(RANDOM) is None
        game = asyncio.create_task(play(simulator, hosted_player(host), "random"))
        while (project / "trouble").exists():
            await asyncio.sleep(0.05)
        assert await asyncio.wait_for(host.next_team(RANDOM), 20) is None
        game.cancel()
        await asyncio.wait([game])


@pytest.mark.stack
async def test_a_player_that_is_interrupted_still_writes_its_files(simulator, project):
    (project / "trouble").write_text("atexit.register(os.mkdir, 'saved'); time.sleep(0.5)")
    async with hosting("mybot.py:Plain", RANDOM, copies=1) as host:
        game = asyncio.create_task(play(simulator, hosted_player(host), "random"))
        while (project / "trouble").exists():
            await asyncio.sleep(0.01)
        game.cancel()
        await asyncio.wait([game])
    assert (project / "saved").exists()


@pytest.mark.stack
async def test_a_player_may_forfeit(simulator, project):
    async with hosting("mybot.py:Quitter", RANDOM, copies=1) as host:
        log = await play(simulator, hosted_player(host), "random")
    assert (log.winner, [forfeit.cause for forfeit in log.forfeits]) == ("p2", ["resigned"])


@pytest.mark.stack
@pytest.mark.parametrize("trouble", ["os._exit(1)", "time.sleep(60)", "self.note = battle"])
async def test_trouble_in_a_shared_copy_changes_no_game(simulator, project, monkeypatch, trouble):
    monkeypatch.setattr(copies, "TRIAL_GAMES", 2)
    monkeypatch.setattr(copies, "QUICK_SECONDS", 1)
    async with hosting("mybot.py:Plain", RANDOM, copies=1, seeded=True) as host:
        player = hosted_player(host)

        def game(seed, match):
            return play(simulator, player, "random", seed=seed, match=f"{match}{seed}", turn_cap=4)

        alone = [await game(seed, "alone") for seed in range(2)]
        assert player.is_quick()
        shared = await asyncio.gather(*(game(seed, "shared") for seed in range(2)))
        assert player.is_quick()
        (project / "trouble").write_text(trouble)
        troubled = await asyncio.gather(*(game(seed, "troubled") for seed in range(2)))
        assert not player.is_quick()
    assert faults(troubled) == []
    assert max(d.latency_ms for log in troubled for d in asked(log)) < 1000 * sharing.BATCH_SECONDS
    for logs in (shared, troubled):
        assert [log.input_log for log in logs] == [log.input_log for log in alone]


async def test_a_note_that_the_next_game_in_a_batch_uses_up_is_seen():
    class Alternating:
        has_protected = False

        async def answer(self, message):
            self.has_protected = not self.has_protected
            return {}

        def is_plain(self):
            return not self.has_protected

    reply = json.loads(await guest.player_handler(Alternating())({"batch": [{}, {}]}))
    assert (len(reply["replies"]), reply["is_plain"]) == (2, False)


NOTING = """
import numpy as np
from typing import Optional

COUNT, PLANS, WEIGHTS = 0, {"a": [1]}, np.zeros(3)

def remembers(seen=[]):
    return seen

class Memory:
    __slots__ = ("last",)

class Bot(Base):
    shared = set()

    def __init__(self):
        super().__init__()
        self.memory, self.size = Memory(), 1

bot = Bot()
"""


class Base:
    def __init__(self):
        self._battles = {}


@pytest.mark.parametrize(
    ("statement", "is_a_note"),
    [
        ("bot._battles['tag'] = PLANS['a'][0] + WEIGHTS.sum() + len(remembers())", False),
        ("COUNT += 1", True),
        ("PLANS['a'].append(2)", True),
        ("WEIGHTS[1] = 1", True),
        ("remembers().append(1)", True),
        ("Bot.shared.add(1)", True),
        ("bot.size = 2", True),
        ("bot.new = None", True),
        ("bot.memory.last = 1", True),
        ("bot.size = iter([])", True),
    ],
)
def test_a_note_is_seen_wherever_it_is_kept(monkeypatch, statement, is_a_note):
    module = ModuleType("noting")
    vars(module).update(__file__="noting.py", Base=Base)
    monkeypatch.setitem(sys.modules, "noting", module)
    monkeypatch.setattr(Notes, "_is_the_users", lambda self, name, module: name == "noting")
    exec(NOTING, vars(module))
    notes = Notes(module.bot, Base)
    assert not notes.are_kept()
    exec(statement, vars(module))
    assert notes.are_kept() == is_a_note
