"""Engines beside our pin."""

from pokeladder.battle.showdown import engines
from pokeladder.battle.showdown.install import install_engine
from pokeladder.ladder.web.scripts import ASSETS

OTHER_RELEASE = "0.11.10"
A_CHECKOUT = "0.11.11+0123456789ab"


def other_release():
    """From npm, the first time on a machine."""
    engines.install(OTHER_RELEASE)
    return OTHER_RELEASE


def own_cache(folder, monkeypatch):
    """One that holds only what we pin. Gives its folder."""
    pinned = install_engine(), ASSETS.install()
    (cache := folder / "cache/pokeladder").mkdir(parents=True)
    for each in pinned:
        (cache / each.name).symlink_to(each)
    monkeypatch.setenv("XDG_CACHE_HOME", str(cache.parent))
    return cache


def noting_npm(folder, monkeypatch):
    """Puts a failing npm first on PATH. Gives a function for what it has been asked."""
    (tools := folder / "tools").mkdir()
    (noted := tools / "noted").touch()
    (tools / "npm").write_text(f'#!/bin/sh\necho "$(cat package.json) $*" >> "{noted}"\nexit 1\n')
    (tools / "npm").chmod(0o755)
    monkeypatch.setenv("PATH", str(tools), prepend=":")
    return lambda: noted.read_text().splitlines()
