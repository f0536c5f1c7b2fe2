"""The pages' JavaScript libraries: pinned by a lock file, installed on first use, served by us."""

from pathlib import Path

from pokeladder.battle.showdown.install import Package

LIBRARIES = {
    "htmx.js": "htmx.org/dist/htmx.min.js",
    "chart.js": "chart.js/dist/chart.umd.min.js",
}
ASSETS = Package(
    Path(__file__).with_name("assets"),
    "assets",
    "the site's scripts",
    "7 MB",
    "19c0b3f2e31ee942",
)


def library_path(name: str) -> Path:
    return ASSETS.install() / "node_modules" / LIBRARIES[name]
