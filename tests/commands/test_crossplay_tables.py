"""A cross-play's rounds, tables and figure, from results that are made up."""

import csv
import re
import shutil
import subprocess
from collections import defaultdict
from dataclasses import replace
from itertools import combinations

import pytest
from markdown_it import MarkdownIt

from pokeladder.battle.base.usage import Usage
from pokeladder.battle.play.log import LoggedPlayer
from pokeladder.files.crossplay_folder import Manifest, Member
from pokeladder.files.study_folder import StudyFolder
from pokeladder.series.crossplay.markup import latex
from pokeladder.series.crossplay.outputs import write_outputs
from pokeladder.series.crossplay.rounds import rounds
from pokeladder.series.crossplay.summary import summarise

NAMES = [
    "=1+1",
    r"$\bad^$ & 5% #_{~",
    "a|b *c* <i>[d](e)`",
    'Poké--"ピ"',
    "http://x/" + "long" * 30,
]
ESCAPES = re.compile(
    r"\\[#$%&_{}]|\{[\[\]]?\}|\\text[a-z]+\{(\\char34)?\}|\\'\{e\}|\\raggedright"
    r"|\\hspace\{0pt plus 0\.5em\}"
)


def write(folder, real_games, names):
    """Each beats those after it. The first reports the cost of some of its answers."""
    stored, game = StudyFolder(folder), replace(real_games["p1"], log=[])
    for place, pair in enumerate(combinations(names, 2)):
        players = [LoggedPlayer(s, name, None) for s, name in zip(("p1", "p2"), pair, strict=True)]
        first = next(d for d in game.decisions if d.side == "p1" and d.was_asked)
        priced = [replace(first, usage=Usage(cost_usd=0.00002))] * (pair[0] == names[0])
        ids = {"game_id": f"m{place}-1", "match_id": f"m{place}"}
        log = replace(game, **ids, players=players, decisions=[*priced, *game.decisions[:4]])
        stored.store(str(place), 1, [log])
    members = [Member(name, None, name) for name in names]
    manifest = Manifest("#seed_1", game.rules, members, names[1], "2027-01-01", ["0.1.0"])
    write_outputs(folder, summarise(folder, manifest))


@pytest.fixture(scope="module")
def out(real_games, tmp_path_factory):
    write(folder := tmp_path_factory.mktemp("crossplay"), real_games, NAMES)
    return folder


def test_names_stay_text_in_markdown_and_in_a_spreadsheet(out):
    tokens = MarkdownIt().enable("table").parse((out / "tables.md").read_text())
    inlines = [token.children for token in tokens if token.type == "inline"]
    assert {child.type for children in inlines for child in children} == {"text"}
    cells = ["".join(child.content for child in children) for children in inlines]
    assert [cell for cell in cells if cell in NAMES] == NAMES * 2
    assert "at least 0.00002" in cells and cells.count("unknown") == len(NAMES) - 1
    with (out / "win-rates.csv").open(encoding="utf-8-sig", newline="") as file:
        header, *rows = csv.reader(file)
    assert header[1:] == [row[0] for row in rows] == ["'=1+1", *NAMES[1:]]
    assert rows[1][1:] == ["0.0", "", "1.0", "1.0", "1.0"]


def test_the_figure_has_fonts_that_a_publisher_takes(out):
    pdf = (out / "figure.pdf").read_bytes()
    assert b"/FontFile2" in pdf and b"/Type3" not in pdf
    assert re.search(rb"/MediaBox \[ 0 0 489\.6 ", pdf)
    assert (out / "figure.png").read_bytes().startswith(b"\x89PNG")


def test_names_stay_text_in_latex(out):
    assert (
        latex(NAMES[1])
        == r"\$\textbackslash{}bad\textasciicircum{}\$ \& 5\% \#\_\{\textasciitilde{}"
    )
    assert latex("Poké---ピ") == r"Pok\'{e}-{}-{}-{[}U+30D4{]}"
    assert latex('<a|b> `"*') == (
        r"\textless{}a\textbar{}b\textgreater{} \textasciigrave{}\texttt{\char34}*"
    )
    tables, methods = ((out / name).read_text() for name in ("tables.tex", "methods.tex"))
    assert (tables + methods).isascii()
    # CI has no TeX, so this holds every place where a name or a seed goes.
    for name in NAMES:
        assert tables.count(f"& \\raggedright {latex(name)} & ") == 2 and latex(name) in methods
    captions = re.findall(r"\\caption\{(.*)\}", tables)
    assert f"with {latex(NAMES[1])} held" in captions[0] and r"seed was \#seed\_1," in methods
    rows = [line[:-2].split(" & ") for line in tables.splitlines() if line.endswith(r"\\")]
    assert [*map(len, rows)] == [8] * 6 + [7] * 6
    for text in (methods, *captions, *(cell for row in rows for cell in row)):
        assert not re.search(r"[\\{}#$%&_~^<>|`\"\[\]]|--", ESCAPES.sub(" ", text)), text


@pytest.mark.stack
@pytest.mark.skipif(not shutil.which("pdflatex"), reason="LaTeX is not needed to develop")
def test_the_latex_compiles_within_the_page(out):
    paper = r"\documentclass{article}\usepackage{booktabs,graphicx}\begin{document}"
    paper += r"\input{tables}\input{methods}\par\includegraphics[width=9cm]{figure}\end{document}"
    (out / "paper.tex").write_text(paper)
    command = ["pdflatex", "-halt-on-error", "-no-shell-escape", "paper"]
    done = subprocess.run(command, cwd=out, stdin=subprocess.DEVNULL, capture_output=True)
    assert done.returncode == 0 and b"Overfull" not in done.stdout, done.stdout


def play_rounds(agents, scores, most_games=2000):
    """The first of a pair wins a third. Returns the games played, by pair."""
    played = defaultdict(int)
    for pairs, games in rounds([*combinations(agents, 2)], scores, "a", 80, most_games):
        for pair in pairs:
            for number in range(len(scores[pair]) + 1, games + 1):
                scores[pair][number] = float(number % 3 == 0)
                played[pair] += 1
    return dict(played)


def test_a_run_to_a_precision_stops_where_it_would_have_and_a_newcomer_plays_alone():
    whole = defaultdict(dict)
    assert min(play_rounds("abc", whole).values()) > 20
    # Killed in the middle of a round.
    broken = defaultdict(dict, {pair: dict([*games.items()][:21]) for pair, games in whole.items()})
    play_rounds("abc", broken)
    assert broken == whole
    assert play_rounds("abc", whole) == {}
    assert play_rounds("abcd", whole).keys() == {("a", "d"), ("b", "d"), ("c", "d")}
    assert set(play_rounds("abc", defaultdict(dict), 26).values()) == {26}
    # No game joins these to the anchor, and they still come to an end.
    assert 20 < play_rounds("xy", whole)["x", "y"] < 200
