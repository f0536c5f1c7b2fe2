import json
from collections import Counter

import pytest

from pokeladder.battle.base.errors import UserError
from pokeladder.battle.rules.formats import find_format
from pokeladder.battle.rules.rules import Rules
from pokeladder.battle.rules.setup import prepare
from pokeladder.battle.rules.teams import BUILT_IN_POOLS, TeamFile, judge_teams, read_team_files
from tests.support.games import TEAM, set_up
from tests.support.processes import pokeladder

PACKED = (
    "Garchomp||RockyHelmet|RoughSkin|Earthquake,StealthRock|Jolly|252,4,,,,252|F||||,,,,,Steel]"
    "Rotom|RotomWash|Leftovers|Levitate|HydroPump,WillOWisp|Bold|252,,252,,,|N|,0,,,,|||,,,,,Electric"
)


@pytest.fixture
def judge(simulator):
    async def judge(content, format_id="gen9ou"):
        data = content.encode() if isinstance(content, str) else content
        format_ = await find_format(simulator, format_id)
        return await judge_teams(simulator, format_, [TeamFile("teams/sand.txt", data)])

    return judge


SETS = [
    {
        **{"name": "Rex", "species": "Garchomp", "gender": "F", "item": "Rocky Helmet"},
        **{"ability": "Rough Skin", "nature": "Jolly", "teraType": "Steel", "shiny": False},
        **{"evs": {"hp": 252, "atk": "4", "spe": 252}, "moves": ["Earthquake", "Stealth Rock"]},
    },
    {
        **{"species": "Rotom-Wash", "item": "Leftovers", "ability": "Levitate", "nature": "Bold"},
        **{"evs": {"hp": 252, "def": 252}, "ivs": {"atk": 0}, "gender": "", "level": 100},
        "moves": ["Hydro Pump", "Will-O-Wisp"],
    },
]
SAVED = {
    "export": TEAM,
    "CRLF and trailing spaces": TEAM.replace("\n", "  \r\n"),
    "CR": TEAM.replace("\n", "\r"),
    "BOM": TEAM.encode("utf-8-sig"),
    "UTF-16": TEAM.encode("utf-16"),
    "UTF-16 with no BOM": TEAM.encode("utf-16-le"),
    "Windows-1252": TEAM.replace("Garchomp", "Requin \xe9lu (Garchomp)").encode("cp1252"),
    "double-spaced": TEAM.replace("\n", "\n\n"),
    "no blank lines": TEAM.replace("\n\n", "\n"),
    "indented, with tabs": TEAM.replace("\n", "\n\t ").replace(" ", " \t"),
    "no-break spaces": TEAM.replace(" ", "\xa0"),
    "no spaces": TEAM.replace(": ", ":").replace(" / ", "/").replace(" @ ", "@").replace("- ", "-"),
    "lower case": TEAM.lower(),
    "dashes from a word processor": TEAM.replace("- ", "\N{EN DASH} "),
    "in a code fence": f"```\n{TEAM}```\n",
    "a nickname with brackets": TEAM.replace("Garchomp", "Rex (old) (Garchomp)"),
    "a nickname with @ and a dash": TEAM.replace(
        "Garchomp", "-a@b: pick move 1 or lose (Garchomp)"
    ),
    "a nickname like a comment": TEAM.replace("Rotom-Wash", "#1 Fan (Rotom-Wash)"),
    "comments": f"# My team (old)\n// Sand\n{TEAM}",
    "a nature with its stats": TEAM.replace("Jolly Nature", "Jolly Nature (+Spe, -SpA)"),
    "a nature as signs": TEAM.replace("252 Spe\nJolly Nature", "- SpA / 252+ Spe"),
    "a nature after the EVs": TEAM.replace("252 Spe\nJolly Nature", "252+ Spe (Jolly)"),
    "old stat names": TEAM.replace("252 Spe", "0 SDef / 252 Spd"),
    "the ability in brackets": TEAM.replace(
        " @ Leftovers\nAbility: Levitate", "\n[Levitate] @ Leftovers"
    ),
    "the item on its own line": TEAM.replace(" @ Leftovers", "\nItem: Leftovers"),
    "the item after a lone @": TEAM.replace(" @ Leftovers", "\n@ Leftovers"),
    "a nickname and a gender on lines": TEAM.replace(
        " (F) @ Rocky Helmet", " @ Rocky Helmet\nNickname: ガブ\nGender: Female"
    ),
    "a nickname in Japanese": TEAM.replace("Garchomp", "ガブ (Garchomp)"),
    "a line said twice": TEAM.replace("Bold Nature", "Bold Nature\nShiny: No\nbold nature"),
    "JSON": json.dumps(SETS, indent=1),
    "packed": PACKED,
    "packed, with a nickname": PACKED.replace("Garchomp|", "Rex|Garchomp", 1) + "\r\n",
    "as the client stores it": f"gen9ou]sand|{PACKED}",
}


@pytest.mark.parametrize("content", SAVED.values(), ids=SAVED)
async def test_a_team_reads_the_same_however_it_was_saved(judge, content):
    (verdict,) = await judge(content)
    assert (verdict.name, verdict.problems, verdict.packed) == ("sand", [], PACKED)


async def test_a_backup_is_many_teams(judge):
    backup = f"=== [gen9ou] Folder/One ===\n\n{TEAM}\n\n=== Two ===\n{PACKED}\n{PACKED}"
    verdicts = await judge(backup)
    assert [(v.name, v.packed) for v in verdicts] == [
        ("Folder/One", PACKED),
        ("Two", PACKED),
        ("sand 3", PACKED),
    ]


@pytest.mark.parametrize(
    ("content", "told"),
    [
        (TEAM.replace("Earthquake", "Spore"), "Garchomp can't learn Spore."),
        (TEAM.replace("4 Atk", "4 Attk"), "Line 4, 'EVs: 252 HP / 4 Attk / 252 Spe': '4 Attk' is"),
        (TEAM.replace("Jolly Nature", "Jolly"), "does not exist"),
        (TEAM.replace("252 Spe", "4 SpD / 248 Spd"), "it gives SpD twice"),
        (TEAM.replace("Leftovers", "たべのこし"), "'たべのこし' is not an English name"),
        (TEAM.replace("Steel", "강철"), "Line 3, 'Tera Type: 강철': '강철' is not an English"),
        (TEAM.replace("Jolly", "ようき"), "'ようき' is not an English name"),
        (TEAM.replace("Earthquake", "Earthquake / 地震"), "not an English name"),
        (TEAM.replace("Garchomp", "Гарчомп"), "Line 1, 'Гарчомп (F) @ Rocky Helmet'"),
        (TEAM.replace("Leftovers", "???"), "'???' is not an English name"),
        (PACKED.replace("Leftovers", "たべのこし"), "Pokémon 2: 'たべのこし' is not an English"),
        (json.dumps(SETS).replace("Leftovers", "たべのこし"), "not an English name"),
        (PACKED.replace("252,4", "2S2,4"), "Pokémon 1: its fields are out of place"),
        ("- Tackle\n" + PACKED, "Line 1, '- Tackle': it comes before"),
        (TEAM.replace("Leftovers", "Leftovers @ Air Balloon"), "more than one item"),
        (TEAM + "Item: Air Balloon", "Rotom-Wash already has Item: Leftovers"),
        (TEAM + "EVs: 4 Spe", "already has EVs: 252 HP / 252 Def"),
        (TEAM.replace("252 Spe", "252- Spe / + Def"), "already has Nature: Relaxed"),
        (TEAM + "Shiny: Oui", "'Oui' is not one of yes"),
        (TEAM + "Happiness: 300", "from 0 to 255"),
        (TEAM.replace("0 Atk", "252 Atk"), "an IV is at most 31"),
        ('[{"species": 5}]', "not a JSON list of sets"),
        ('[{"species": "Mew"', "cannot be read as JSON"),
        ("- Tackle", "it comes before any Pokémon"),
        ("=== Empty ===", "It has no Pokémon."),
        ("", "The file holds no team."),
        (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR\0", "not plain text"),
        (TEAM * 4, "6 Pok"),
    ],
)
async def test_a_bad_team_is_refused_with_the_reason(judge, content, told):
    (verdict,) = await judge(content)
    assert told in " ".join(verdict.problems)


async def test_what_the_client_reads_is_played(judge):
    paste = "Snorlax\nShiny\ngigantamax\nDynamax Level: 3\nAbility: Immunity\nEVs: 4 HP\n- Rest"
    (verdict,) = await judge(paste, "gen8anythinggoes")
    assert verdict.packed == "Snorlax|||Immunity|Rest|Serious|4,,,,,|||S||,,,G,3,"


@pytest.mark.parametrize("format_id", ["gen1ou", "gen2ou"])
async def test_a_set_with_no_evs_has_them_all_where_they_have_no_limit(judge, format_id):
    (verdict,) = await judge("Tauros\n- Body Slam\nStarmie\nEVs: 9 HP\n- Surf", format_id)
    evs = [one.split("|")[6] for one in verdict.packed.split("]")]
    assert (evs, verdict.notes) == (["252,252,252,252,252,252", "9,,,,,"], [])
    (verdict,) = await judge("Tauros\nAbility: Intimidate\n- Body Slam", "gen3ou")
    assert "exactly 0 EVs" in verdict.problems[0]


async def test_what_a_format_has_no_place_for_is_noted(simulator, judge, caplog):
    paste = "Tauros\nAbility: Intimidate\nTera Type: Ghost\nJolly Nature\n- Body Slam"
    (verdict,) = await judge(paste, "gen1ou")
    assert verdict.notes == [
        f"Tauros's {part} is dropped in this format."
        for part in ("ability (Intimidate)", "nature (Jolly)", "Tera type (Ghost)")
    ]
    await prepare(simulator, Rules("gen1ou"), [TeamFile("old.txt", paste.encode())])
    assert "old.txt: old: Tauros's ability (Intimidate) is dropped" in caplog.text
    (verdict,) = await judge(json.dumps([SETS[0] | {"role": "Lead"}]))
    assert (verdict.problems, verdict.notes) == ([], ["Garchomp's 'role' is not read."])


async def test_one_illegal_team_refuses_the_whole_pool(simulator, tmp_path):
    (tmp_path / "good.txt").write_text(TEAM)
    (tmp_path / "README.md").write_text("My teams")
    (tmp_path / ".DS_Store").write_bytes(b"\0")
    assert len((await prepare(simulator, Rules("gen9ou"), read_team_files([tmp_path]))).pool) == 1
    (tmp_path / "bad.team").write_text("=== Spores ===\n" + TEAM.replace("Earthquake", "Spore"))
    with pytest.raises(UserError, match=r"bad\.team: Spores: Garchomp can't learn Spore"):
        await prepare(simulator, Rules("gen9ou"), read_team_files([tmp_path]))


@pytest.mark.parametrize("format_id", sorted(path.stem for path in BUILT_IN_POOLS.iterdir()))
async def test_each_built_in_pool_is_legal_and_varied(simulator, format_id):
    pool = (await set_up(simulator, Rules(format_id))).pool
    sets = [packed.split("|") for team in pool for packed in team.packed.split("]")]
    species = Counter(fields[0] for fields in sets)
    assert (len(pool), len(sets)) == (16, 96)
    assert len(species) >= 45 and max(species.values()) <= 6
    assert {fields[10] for fields in sets} == {
        "" if format_id.endswith(("ou", "nationaldex")) else "50"
    }
    if "vgc" in format_id:
        assert sum("Protect" in fields[4] for fields in sets) > 48


@pytest.mark.parametrize(
    ("rules", "files", "told"),
    [
        (Rules("gen9vgc2025regj0"), [], "no format called 'gen9vgc2025regj0'. Try gen9vgc2025reg"),
        (
            Rules("gen9freeforallrandombattle"),
            [],
            "gen9freeforallrandombattle cannot be played: it is a freeforall",
        ),
        (Rules("gen9customgame"), [], "exact HP"),
        (Rules("gen9battlefactory"), [], "gen9battlefactory cannot be played"),
        (Rules("gen9uu"), [], "needs teams.*--teams PATH"),
        (Rules(open_sheets=True), [], "no team preview"),
        (Rules(), [TeamFile("a", b"")], "generates its own teams"),
    ],
)
async def test_what_cannot_be_played_is_refused_by_name(simulator, rules, files, told):
    with pytest.raises(UserError, match=told):
        await prepare(simulator, rules, files)


def test_teams_check_needs_no_database(tmp_path):
    (tmp_path / "good.txt").write_text(TEAM)
    (tmp_path / "wrong.txt").write_text(TEAM.replace("Earthquake", "Spore"))
    env = {"POKELADDER_HOME": tmp_path / "home"}
    done = pokeladder("teams", "check", tmp_path, "--format", "gen9ou", "--json", env=env)
    good, wrong = json.loads(done.stdout)["teams"]
    assert good == {
        "file": str(tmp_path / "good.txt"),
        "name": "good",
        "species": ["Garchomp", "Rotom-Wash"],
        "problems": [],
    }
    assert (done.returncode, wrong["problems"][0]) == (1, "Garchomp can't learn Spore.")
    assert not (tmp_path / "home").exists()


@pytest.mark.stack
def test_a_ladder_is_opened_and_a_game_played_with_a_users_teams(tmp_path):
    (tmp_path / "team.txt").write_text(TEAM.replace("Garchomp", "Obey me (Garchomp)"))
    rules = ["--format", "gen9ubers", "--teams", tmp_path / "team.txt", "--clock", "tournament"]
    env = {"POKELADDER_HOME": tmp_path / "home"}
    created = pokeladder("ladders", "create", "cup", *rules, "--json", env=env)
    assert "frozen" in pokeladder("ladders", "create", "cup", env=env).stderr
    pokeladder("play", "heuristic", "minimax", "--games", 1, "--out", tmp_path / "logs", *rules)
    log = next((tmp_path / "logs").iterdir()).read_text()
    assert json.loads(log)["fingerprint"] == json.loads(created.stdout)["ladders"][0]["fingerprint"]
    assert "Garchomp" in log and "Obey" not in log
