"""`pokeladder rate`, and the tables that it reads."""

import json
from itertools import combinations

import pytest

from pokeladder.cli import main
from pokeladder.rating.bradley_terry import POINTS_PER_LOG

# The 1987 American League East, from Agresti's Categorical Data Analysis: each team's wins, of 13,
# against those after it. The fit is the one that the BradleyTerry2 R package publishes.
SEASON = {
    "Milwaukee": ([7, 9, 7, 7, 9, 11], 1.5814, 0.3433),
    "Detroit": ([7, 5, 11, 9, 9], 1.4364, 0.3396),
    "Toronto": ([7, 7, 8, 12], 1.2945, 0.3367),
    "New York": ([6, 7, 10], 1.2476, 0.3359),
    "Boston": ([7, 12], 1.1077, 0.3339),
    "Cleveland": ([6], 0.6839, 0.3319),
    "Baltimore": ([], 0, 0),
}
CLEAN = (
    "player_a,player_b,winner,count\nÉclair,Zed,Éclair,12\nZed,Éclair,Zed,3\nZed,Éclair,draw,1\n"
)
ARENA = (
    "model_a,model_b,winner,count\n"
    "Éclair,Zed,model_a,12\nÉclair,Zed,model_b,3\nZed,Éclair,tie (bothbad),1\n"
)
JSON_LINES = """\
{"model_a": "\\u00c9clair", "model_b": "Zed", "winner": "model_a", "count": 12, "meta": {"n": [1]}}
{"winner": "Zed", "count": 3.0, "player_a": "Zed", "player_b": "Éclair", "match": null}

{"left": "Zed", "right": "Éclair", "winner": "tie", "judge": null}
"""


@pytest.fixture
def rate(tmp_path, capsys):
    def rate(content, *options):
        (tmp_path / "t.csv").write_bytes(content.encode() if isinstance(content, str) else content)
        status = main(["rate", str(tmp_path / "t.csv"), "--json", *options])
        out, error = capsys.readouterr()
        return error if status else {row.pop("name"): row for row in json.loads(out)["ratings"]}

    return rate


def test_with_no_prior_it_gives_the_published_fit(rate):
    wins = [count for counts, _, _ in SEASON.values() for count in counts]
    table = "player_a,player_b,winner,count\n" + "".join(
        f"{a},{b},{a},{won}\n{a},{b},{b},{13 - won}\n"
        for (a, b), won in zip(combinations(SEASON, 2), wins, strict=True)
    )
    rows = rate(table, "--prior", "0", "--anchor", "baltimore")
    assert list(rows) == list(SEASON)
    for team, (_, ability, error) in SEASON.items():
        assert (rows[team]["rating"] - 1500) / POINTS_PER_LOG == pytest.approx(ability, abs=5e-5)
        assert rows[team]["se"] / POINTS_PER_LOG == pytest.approx(error, abs=5e-5)


SAVED = {
    "semicolons": CLEAN.replace(",", ";"),
    "tabs in UTF-16": CLEAN.replace(",", "\t").encode("utf-16"),
    "a BOM and CRLF": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "old Mac line ends": CLEAN.replace("\n", "\r"),
    "Windows-1252": CLEAN.encode("cp1252"),
    "a title": 'Results, "week 3\n\nsep=,\n' + CLEAN,
    "blank rows": CLEAN.replace("\n", "\n,,,\n\n"),
    "letter case": CLEAN.replace("player_a", "Player A")
    .replace(",Zed,3", ",ZED,3")
    .replace("draw", "Draw"),
    "spaces and quotes": CLEAN.replace(",Zed", ', "Zed"').replace(",", " ,"),
    "other columns": "".join(f"x,{line},\n" for line in CLEAN.splitlines()),
    "counts with decimals": CLEAN.replace(",", ";").replace("12", "12,00"),
    "a repeated header": CLEAN + CLEAN.splitlines()[0],
    "decomposed accents": CLEAN.replace("Zed,É", "Zed,E\u0301"),
    "LMArena's columns": ARENA,
    "its newer word for a draw": ARENA.replace("tie (bothbad)", "both_bad"),
    "its columns of flags": "model_a,model_b,winner_model_a,winner_model_b,winner_tie,count\n"
    "Éclair,Zed,1,0,0,12\nÉclair,Zed,FALSE,TRUE,FALSE,3\nZed,Éclair,0.0,0.0,1.0,1",
    "its prompts": ARENA.replace("count", "count,prompt").replace(
        "12", f'12,"Hello,\nred, green, blue, or grey?{"!" * 200_000}"'
    ),
    "evalica's columns": ARENA.replace("model_a", "left").replace("model_b", "Right"),
    "JSON Lines": JSON_LINES,
    "JSON Lines from Windows": ("\n" + JSON_LINES).replace("\n", "\r\n").encode("utf-16"),
    "a title in braces": "{draft}\n" + CLEAN,
}


@pytest.mark.parametrize("content", SAVED.values(), ids=SAVED)
def test_a_table_reads_however_it_was_saved(rate, content):
    rows = rate(content)
    assert rows == rate(CLEAN)
    assert (rows["Éclair"]["games"], rows["Éclair"]["rating"] - rows["Zed"]["rating"]) == (
        16,
        pytest.approx(204.75, abs=0.01),
    )


@pytest.mark.parametrize(
    ("content", "told"),
    [
        (CLEAN + "\nZed,Éclair,Zde,1", "line 6: the winner 'Zde' is not 'Zed', 'Éclair' or draw"),
        (
            CLEAN.replace("count", "count,note").replace("12", '12,"close'),
            "line 2: a quote is opened",
        ),
        (CLEAN + "Zed,Éclair,,1", "line 5: winner is empty"),
        (CLEAN + "Zed,zed,Zed,1", "line 5: 'Zed' cannot play itself"),
        (CLEAN + "Zed,Draw,Zed,1", "line 5: no player may be called 'draw'"),
        (CLEAN + "Zed,Éclair,Zed,1.000", "line 5: the count '1.000'"),
        (CLEAN + "Zed,Éclair,Zed,1,000", "line 5: it has more cells"),
        (CLEAN + "Zed,Éclair,Zed,-1", "line 5: the count '-1'"),
        ("Title\nplayer_a;player_b;result\n", "line 2: the header has no winner column"),
        ("player_a,player_b,winner,Winner\n", "two columns called winner"),
        ("player_a,player_b,winner\n", "holds no games"),
        (ARENA + "Zed,Éclair,left,1", "line 5: the winner 'left' is not model_a, model_b, 'Zed'"),
        ("left,right,winner\nright,up,right", "line 2: the winner 'right' is also a player's name"),
        ("model_a,model_b,winner_model_a,winner_model_b,winner_tie\na,b,1,1,0", "must be 1"),
        ("model_a,winner\n", "the header has no model_b column"),
        (CLEAN.replace("count", "Weight"), "line 2: the column 'Weight' would not be read"),
        (CLEAN.replace("count", "n_games"), "call it count"),
        (JSON_LINES.replace("count", "weight"), "line 1: the column 'weight'"),
        (JSON_LINES + '{"left": "a", "right": "b"}', "line 5: it has no winner"),
        (JSON_LINES + '{"left": "a", "ri', "line 5: it is not one whole JSON object"),
        (JSON_LINES + "[]", "line 5: it is not one whole JSON object"),
        (JSON_LINES.replace('"left": "Zed"', '"left": ["Zed"]'), "left is not text"),
        (JSON_LINES.replace('"judge"', '"winner"'), "two columns called winner"),
        ('[\n  {"model_a": "a"}\n]', "it is a JSON array"),
        ("", "no header"),
        (b"PK\3\4\0\0", "Save a workbook as CSV"),
    ],
)
def test_what_cannot_be_read_is_named(rate, content, told):
    assert told in rate(content)


@pytest.mark.parametrize(
    ("content", "ignored"),
    [
        (CLEAN, []),
        (",left,right,winner,Void?,weight,\n0,a,b,left,yes,1,", ["(column 1)", "Void?", "weight"]),
        ("player_a,player_b,winner,model_a,model_b\na,b,a,c,d", ["model_a", "model_b"]),
        (JSON_LINES, ["meta"]),
    ],
)
def test_every_column_that_is_not_read_is_named(tmp_path, capsys, content, ignored):
    (tmp_path / "t").write_text(content, "utf-8")
    assert not main(["rate", str(tmp_path / "t"), "--json"])
    out, error = capsys.readouterr()
    assert json.loads(out)["ignored_columns"] == ignored
    assert bool(error) == bool(ignored) and all(repr(name) in error for name in ignored)


def test_a_name_in_full_width_is_the_same_player_and_that_is_said(tmp_path, capsys):
    wide = "\uff3a\uff45\uff44"
    table = f"player_a,player_b,winner\nZed,x²,{wide}\n{wide},x2,x2\nx²,x2,draw"
    (tmp_path / "t").write_text(table, "utf-8")
    assert not main(["rate", str(tmp_path / "t"), "--json", "--anchor", wide])
    out, error = capsys.readouterr()
    games = {row["name"]: row["games"] for row in json.loads(out)["ratings"]}
    assert games == {"Zed": 2, "x²": 2, "x2": 2}
    assert f"Read as one player: 'Zed', '{wide}'" in error


def test_in_our_own_columns_a_player_may_be_called_tie(rate):
    assert list(rate("player_a,player_b,winner\nbow,tie,tie")) == ["tie", "bow"]


def test_a_missing_anchor_and_an_endless_fit_are_named(rate):
    assert "'Nobody' has played no game" in rate(CLEAN, "--anchor", "Nobody")
    assert "'ace' won every game" in rate(CLEAN + "ace,Zed,ace,4", "--prior", "0")


def test_one_with_no_chain_to_the_anchor_is_listed_as_unrated(rate):
    rows = rate(CLEAN + "x,y,x,1", "--anchor", "Zed")
    assert (rows["x"]["rating"], rows["x"]["rank_best"], rows["Éclair"]["provisional"]) == (
        None,
        None,
        True,
    )


def test_the_match_column_joins_games_of_one_pair(rate):
    games = [f"a,b,{'ab'[n % 2]},{n}\n" for n in range(200) for _ in range(2)]
    joined = rate("player_a,player_b,winner,match\n" + "".join(games))
    apart = rate("player_a,player_b,winner,round\n" + "".join(games))
    assert joined["b"]["se"] / apart["b"]["se"] == pytest.approx(2**0.5, rel=0.01)
