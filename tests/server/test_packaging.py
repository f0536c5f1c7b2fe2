"""Installed outside the checkout. The dependencies are lent by the tests' own environment."""

import json
import shutil
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

import pytest

from pokeladder.ladder.web import manual
from tests.support.processes import ROOT, environment, require, site, until

pytestmark = pytest.mark.stack

PIP = [sys.executable, "-m", "pip", "--quiet", "--disable-pip-version-check"]
OFFLINE = ["--no-index", "--no-deps", "--no-build-isolation"]


def run(*command, **options):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout


def build_context(folder):
    """What .dockerignore lets into the image's build."""
    folder.mkdir()
    for line in (ROOT / ".dockerignore").read_text().splitlines():
        if line.startswith("!") and (kept := ROOT / line[1:]).is_dir():
            shutil.copytree(kept, folder / kept.name, ignore=shutil.ignore_patterns("__pycache__"))
        elif line.startswith("!"):
            shutil.copy(kept, folder)
    return folder


def install(requirement, folder):
    venv.create(folder, symlinks=True)
    packages = Path(sysconfig.get_path("purelib", vars={"base": folder}))
    # Python reads no .pth file in a folder that is named so, and so does not find the checkout.
    (packages / "lent.pth").write_text(sysconfig.get_path("purelib"))
    python = ["--python", folder / "bin/python"]
    run(*PIP, *python, "install", *OFFLINE, "--no-compile", "--ignore-installed", requirement)
    files = [path for path in packages.rglob("*.*") if "dist-info" not in str(path)]
    return {
        path.relative_to(packages): path.read_bytes() for path in files if path.suffix != ".pyc"
    }


def test_a_wheel_and_a_git_url_install_the_same_and_up_does_its_job_there(tmp_path):
    source = build_context(tmp_path / "source")
    shutil.copy(ROOT / ".gitignore", source)
    git = [require("git"), "-C", source, "-c", "user.name=t", "-c", "user.email=t@example.org"]
    for step in (["init"], ["add", "."], ["-c", "commit.gpgsign=false", "commit", "-m", "All"]):
        run(*git, *step)
    run(*PIP, "wheel", *OFFLINE, "--wheel-dir", tmp_path, source)
    from_wheel = install(*tmp_path.glob("*.whl"), tmp_path / "wheel")
    assert install(f"git+{source.as_uri()}", tmp_path / "git") == from_wheel
    shutil.rmtree(source)

    program, home = [tmp_path / "git/bin/pokeladder"], tmp_path / "home"
    templates = [str(p.relative_to(ROOT / "templates")) for p in ROOT.glob("templates/**/*.*")]
    script = "from django.template.loader import get_template as t; import battle\n"
    script += f"print(battle.__file__, *(t(name).origin for name in {templates}), sep='\\n')"
    env = environment({"POKELADDER_HOME": home})
    places = run(*program, "shell", "-v0", "-c", script, env=env, cwd=tmp_path).splitlines()
    # None comes from the checkout, and none of the admin's hides one of ours.
    assert [place for place in places if not place.startswith(str(tmp_path))] == []

    with site(home, program, tmp_path) as up:
        assert b"Gen 9 Random Battle" in up.read("")
        for name in manual.PAGES:
            assert b"<h1" in up.read(f"docs/{name}/")
        files = ["static/ladder/site.css", "static/admin/css/base.css", "libraries/htmx.js"]
        assert all(map(up.read, [*files, *(f"docs/files/{name}" for name in manual.FILES)]))
        until(lambda: up.board()["random"]["rating"])
        game = up.games("random")[0]["id"]
        assert b"Turn" in up.read(f"games/{game}/")
        (tmp_path / "game.json").write_bytes(up.read(f"api/v1/games/{game}/log"))
    assert up.process.returncode == 0
    verdict = run(*program, "verify", "game.json", "--json", env=env, cwd=tmp_path)
    assert json.loads(verdict)["verified"] == 1
