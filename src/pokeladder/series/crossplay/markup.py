"""Tables and paragraphs as Markdown and as LaTeX, in which every name stays text."""

import re
import unicodedata
from collections.abc import Callable
from string import ascii_letters

from tabulate import tabulate

from pokeladder.series.crossplay.wording import Sheet

LATEX_SIGNS = {
    **{sign: f"\\{sign}" for sign in "#$%&_{}"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "`": r"\textasciigrave{}",
    '"': r"\texttt{\char34}",
    "[": "{[}",
    "]": "{]}",
    "±": r"\ensuremath{\pm}",
    "…": r"\ldots{}",
    "ß": r"\ss{}",
    "ø": r"\o{}",
    "ł": r"\l{}",
    "æ": r"\ae{}",
}
LATEX_ACCENTS = dict(
    zip("\u0300\u0301\u0302\u0303\u0304\u0308\u030a\u030c\u0327", "`'^~=\"rvc", strict=True)
)
# A longer name is wrapped in a column of this width.
LONGEST_ON_A_LINE, NAME_WIDTH = 28, "5cm"


def within_a_font(text: str, has: Callable[[str], object] = str.isprintable) -> str:
    """On one line, with the code of each character that could not be shown."""
    letters = " ".join(unicodedata.normalize("NFC", text).split())
    return "".join(c if c.isprintable() and has(c) else f"[U+{ord(c):04X}]" for c in letters)


def markdown(text: str) -> str:
    return re.sub(r"[\\`*_\[\]<>|~$&#]", r"\\\g<0>", within_a_font(text))


def markdown_table(sheet: Sheet) -> str:
    header, *rows = ([*map(markdown, row)] for row in (sheet.header, *sheet.rows))
    sides = ["left" if side == "l" else "right" for side in sheet.align]
    table = tabulate(rows, header, "pipe", colalign=sides, disable_numparse=True)
    return f"{markdown(sheet.caption)}\n\n{table}"


def latex(text: str) -> str:
    """In ASCII, so that any engine sets it with no package."""
    words = within_a_font(text, _latex_letter).split()
    # Two hyphens would become a dash.
    return re.sub("-(?=-)", "-{}", " ".join(map(_latex_word, words)))


def _latex_word(word: str) -> str:
    """A long one, such as a URL, may break after a sign, or else every so often."""
    pieces = re.findall(r"\w{0,11}\W|\w{1,12}", word) if len(word) > LONGEST_ON_A_LINE else [word]
    return r"\hspace{0pt plus 0.5em}".join("".join(map(_latex_letter, piece)) for piece in pieces)


def _latex_letter(letter: str) -> str:
    """Empty if there is no way to set it."""
    if letter in LATEX_SIGNS or letter.isascii():
        return LATEX_SIGNS.get(letter, letter)
    parts = unicodedata.normalize("NFD", letter)
    if parts[0] in ascii_letters and (accent := LATEX_ACCENTS.get(parts[1:])):
        return f"\\{accent}{{{parts[0]}}}"
    return ""


def latex_table(sheet: Sheet) -> str:
    columns, rows = sheet.align, [[*map(latex, row)] for row in (sheet.header, *sheet.rows)]
    if max(len(within_a_font(row[1], _latex_letter)) for row in sheet.rows) > LONGEST_ON_A_LINE:
        columns = columns.replace("l", f"p{{{NAME_WIDTH}}}")
        rows = [[number, rf"\raggedright {name}", *rest] for number, name, *rest in rows]
    header, *body = (" & ".join(row) + r" \\" for row in rows)
    lines = [
        r"\begin{table*}",
        r"\centering\small",
        rf"\caption{{{latex(sheet.caption)}}}",
        rf"\label{{tab:{sheet.label}}}",
        r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
        rf"\begin{{tabular}}{{{columns}}}",
        *(r"\toprule", header, r"\midrule", *body, r"\bottomrule"),
        r"\end{tabular}}",
        r"\end{table*}",
    ]
    return "\n".join(lines)
