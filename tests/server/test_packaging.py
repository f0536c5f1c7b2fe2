"""Installed outside the checkout. The dependencies are lent by the tests' own environment."""

import ast
import json
import shutil
import subprocess
import sys
import sysconfig
import tarfile
import tomllib
import venv
from importlib.metadata import packages_distributions
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from pokeladder.ladder.web import manual
from tests.support.processes import ROOT, environment, require, site, until

PIP = [sys.executable, "-m", "pip", "--quiet", "--disable-pip-version-check"]
OFFLINE = ["--no-index", "--no-deps", "--no-build-isolation"]
LINKED = ["bots", "ladder", "rating", "worker"]
CARRIED = ["docs", "examples", "templates"]
# What use leaves in a checkout, whether or not git ignores it.
JUNK = [".env", "ladder.db", "logs/game.json", "bots/site.backup", "src/node_modules/a/index.js"]
USERS_OWN = ["bots/__init__.py", "ladder/__init__.py", "battle.py", "rating.py", "worker.py"]


def outside(home):
    """The environment, with no way left to find the checkout."""
    return environment({"POKELADDER_HOME": home, "PYTHONPATH": ""})


def run(*command, cwd):
    options = {"cwd": cwd, "env": outside(cwd / "home"), "capture_output": True, "text": True}
    done = subprocess.run(list(map(str, command)), **options)
    assert done.returncode == 0, done.stderr
    return done.stdout


def files_in(folder):
    paths = [p for p in folder.rglob("*") if p.is_file() and "__pycache__" not in p.parts]
    return {str(path.relative_to(folder)): path.read_bytes() for path in paths}


def packages_of(folder):
    return Path(sysconfig.get_path("purelib", vars={"base": folder}))


def copy_checkout(folder, wanted):
    tools = shutil.ignore_patterns("__pycache__", "node_modules", ".venv", ".git", ".*_cache")
    shutil.copytree(
        ROOT,
        folder,
        symlinks=True,
        ignore=lambda place, names: {
            *tools(place, names),
            *(name for name in names if Path(place) == ROOT and not wanted(name)),
        },
    )
    return folder


def install(folder, *requirement):
    venv.create(folder, symlinks=True)
    # Python reads no .pth file in a folder that is named so, and so does not find the checkout.
    (packages_of(folder) / "lent.pth").write_text(sysconfig.get_path("purelib"))
    flags = [*OFFLINE, "--no-compile", "--ignore-installed"]
    run(*PIP, "--python", folder / "bin/python", "install", *flags, *requirement, cwd=folder)


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    """A used checkout, its sdist, and an environment for each way to install it."""
    top = tmp_path_factory.mktemp("packaging")
    checkout = copy_checkout(top / "checkout", lambda name: True)
    git = [require("git"), "-C", checkout, "-c", "user.name=t", "-c", "user.email=t@example.org"]
    for step in (["init"], ["add", "."], ["-c", "commit.gpgsign=false", "commit", "-m", "All"]):
        run(*git, *step, cwd=top)
    for name in JUNK:
        (checkout / name).parent.mkdir(parents=True, exist_ok=True)
        (checkout / name).write_text("junk")
    run(sys.executable, "-m", "hatchling", "build", "--directory", top, cwd=checkout)

    install(top / "wheel", *top.glob("*.whl"))
    install(top / "sdist", *top.glob("*.tar.gz"))
    install(top / "git", f"git+{checkout.as_uri()}")
    install(top / "editable", "--editable", checkout)
    allowed = (ROOT / ".dockerignore").read_text().splitlines()
    install(top / "image", copy_checkout(top / "context", lambda name: f"!{name}" in allowed))
    return top


@pytest.mark.stack
@pytest.mark.parametrize("way", ["wheel", "sdist", "git", "image"])
def test_an_install_holds_the_checkouts_files_under_two_names(built, way):
    places = {"pokeladder": "src/pokeladder"}
    places |= {f"pokeladder/{name}": name for name in LINKED}
    places |= {f"pokeladder/ladder/{name}": name for name in CARRIED}
    expected = {"worker.py": (ROOT / "src/worker.py").read_bytes()} | {
        f"{place}/{name}": content
        for place, source in places.items()
        for name, content in files_in(built / "context" / source).items()
    }
    installed = files_in(packages_of(built / way))
    ours = {name for name in installed if name != "lent.pth" and ".dist-info/" not in name}
    assert ours == set(expected)
    assert [name for name in ours if installed[name] != expected[name]] == []


@pytest.mark.stack
def test_an_editable_install_reads_the_wheels_files_from_the_checkout(built):
    script = "import worker; from pokeladder.ladder.web import manual\n"
    script += "print(worker.__file__, manual.ROOT, sep='\\n')"
    said = run(built / "editable/bin/python", "-c", script, cwd=built)
    shim, root = map(Path, said.splitlines())
    assert (shim, root) == (built / "checkout/src/worker.py", built / "checkout")
    carried = tuple(f"ladder/{name}/" for name in CARRIED)
    for name, content in files_in(packages_of(built / "wheel") / "pokeladder").items():
        place = (
            name.removeprefix("ladder/") if name.startswith(carried) else f"src/pokeladder/{name}"
        )
        assert (root / place).read_bytes() == content


@pytest.mark.stack
def test_the_sdist_holds_only_what_the_wheel_is_built_from(built):
    with tarfile.open(*built.glob("*.tar.gz")) as sdist:
        assert all(member.isfile() for member in sdist)
        names = {name.partition("/")[2] for name in sdist.getnames()}
    assert names.isdisjoint(JUNK)
    described_by = {".gitignore", "LICENSE", "PKG-INFO", "README.md", "pyproject.toml"}
    assert {name.partition("/")[0] for name in names} == {"src", *LINKED, *CARRIED, *described_by}


@pytest.mark.stack
@pytest.mark.parametrize("way", ["wheel", "editable"])
def test_a_users_own_modules_and_ours_do_not_hide_each_other(built, way, tmp_path):
    for name in USERS_OWN:
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text("IS_MINE = True")
    (tmp_path / "bots/mine.py").write_text(
        "import battle, bots, ladder, rating, worker\n"
        "assert all(module.IS_MINE for module in (battle, bots, ladder, rating, worker))\n"
        "def first(request): return request['actions'][0]['id']"
    )
    python = built / way / "bin/python"
    script = "from pokeladder import BattleEnv, Rollouts, TeamBattleEnv; import bots.mine"
    run(python, "-c", script, cwd=tmp_path)
    play = ["play", "bots.mine:first", "random", "--games", 2, "--turn-cap", 3, "--json"]
    played = json.loads(run(python, "-m", "pokeladder", *play, cwd=tmp_path))
    assert played["games"] == 2
    assert [player["autopilots"] for player in played["players"]] == [0, 0]


@pytest.mark.stack
@pytest.mark.parametrize("app", ["worker", "worker.celery"])
@pytest.mark.parametrize(("way", "cwd"), [("wheel", "."), ("editable", "checkout")])
def test_celery_finds_the_app(built, way, cwd, app):
    report = run(built / way / "bin/python", "-m", "celery", "-A", app, "report", cwd=built / cwd)
    assert "pokeladder.worker.tasks" in report


@pytest.mark.stack
@pytest.mark.parametrize("way", ["wheel", "editable"])
def test_manage_py_runs_in_the_checkout(built, way):
    said = run(built / way / "bin/python", "manage.py", "check", cwd=built / "checkout")
    assert "no issues" in said


@pytest.mark.stack
def test_up_does_its_job_where_it_is_installed(built, tmp_path):
    folder, home = built / "git", tmp_path / "home"
    program = [folder / "bin/pokeladder"]
    templates = [str(p.relative_to(ROOT / "templates")) for p in ROOT.glob("templates/**/*.*")]
    script = "from django.template.loader import get_template as t; import pokeladder\n"
    script += f"print(pokeladder.__file__, *(t(name).origin for name in {templates}), sep='\\n')"
    places = run(*program, "shell", "-v0", "-c", script, cwd=tmp_path).splitlines()
    # None comes from the checkout, and none of the admin's hides one of ours.
    assert [place for place in places if not place.startswith(str(folder))] == []

    with site(home, program, tmp_path, PYTHONPATH="") as up:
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
    verdict = run(*program, "verify", "game.json", "--json", cwd=tmp_path)
    assert json.loads(verdict)["verified"] == 1


def imported_by(path):
    for node in ast.walk(ast.parse(path.read_bytes())):
        if isinstance(node, ast.Import):
            yield from (alias.name.partition(".")[0] for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and not node.level:
            yield node.module.partition(".")[0]


@pytest.mark.parametrize(
    ("folders", "extra"), [(["src", "examples", *LINKED], None), (["benchmarks", "tests"], "dev")]
)
def test_every_library_that_we_import_is_declared(folders, extra):
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    lines = project["dependencies"] + project["optional-dependencies"].get(extra, [])
    declared = {canonicalize_name(Requirement(line).name) for line in lines}
    provided = {
        module
        for module, libraries in packages_distributions().items()
        if declared & set(map(canonicalize_name, libraries))
    }
    paths = [path for folder in folders for path in (ROOT / folder).rglob("*.py")]
    imported = {module for path in paths for module in imported_by(path)}
    assert imported - provided - sys.stdlib_module_names - {"benchmarks", "tests"} == {"pokeladder"}
