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
        ("", "no header"),
        (b"PK\3\4\0\0", "Save a workbook as CSV"),
    ],
)
def test_what_cannot_be_read_is_named(rate, content, told):
    assert told in rate(content)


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
