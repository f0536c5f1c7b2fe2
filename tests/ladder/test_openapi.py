"""Schemathesis against the real web server. No worker runs, so no generated URL is dialled.

For a longer run: FUZZ_EXAMPLES=80 pytest -s tests/test_openapi.py
"""

import json
import os
import re
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import pytest

from tests.support.processes import (
    ROOT,
    environment,
    free_port,
    listening,
    postgres_server,
    running,
    until,
)

pytestmark = pytest.mark.stack

EXAMPLES = os.environ.get("FUZZ_EXAMPLES", "10")
# Generated ids find nothing, so these runs are given real ones.
REAL_IDS = """
[parameters]
slug = "{slug}"
id = {endpoint}
[[operations]]
include-path-regex = "/entrants/"
parameters = {{ id = {entrant} }}
[[operations]]
include-path-regex = "/log$"
parameters = {{ id = "{game}" }}
"""
MODEL_ID = "[parameters]\nid = {model}"


@pytest.fixture(params=["sqlite", "postgresql"])
def site(request, tmp_path):
    with ExitStack() as stack:
        env = {"POKELADDER_HOME": tmp_path, "NO_PROXY": "127.0.0.1"}
        if request.param == "postgresql":
            env["DATABASE_URL"] = stack.enter_context(postgres_server())
        env, port = environment(env), free_port()
        known = subprocess.check_output(
            [sys.executable, "-m", "tests.support.fuzzing"], env=env, cwd=ROOT
        )
        server = ["pokeladder", "web", "--port", port]
        stack.enter_context(running([sys.executable, "-m", *server], env=env))
        until(lambda: listening(port))
        yield f"http://127.0.0.1:{port}/api/v1/openapi.json", json.loads(known), env


def test_no_generated_request_gets_a_server_error(site, tmp_path):
    url, known, env = site
    bearer = ["--header", f"Authorization: Bearer {known['token']}"]
    # Or the later requests would find no agent.
    keeping = [*bearer, "--exclude-name", "DELETE /api/v1/agents/{id}"]
    runs = {
        "no token": ("", []),
        "token": ("", keeping),
        "token and real ids": (REAL_IDS, keeping),
        "token and a model's id": (MODEL_ID, [*bearer, "--include-method", "PATCH"]),
    }
    for name, (config, flags) in runs.items():
        (tmp_path / "schemathesis.toml").write_text(config.format(**known))
        command = [Path(sys.executable).with_name("schemathesis"), "run", url, *flags]
        command += ["--checks=not_a_server_error", "--phases=coverage,fuzzing", "--seed=1"]
        command += [f"--max-examples={EXAMPLES}", "--request-timeout=120", "--no-color"]
        command += ["--suppress-health-check=all"]
        done = subprocess.run(command, env=env, cwd=tmp_path, capture_output=True, text=True)
        counts = re.search(r"([1-9]\d*) generated, \1 passed", done.stdout)
        assert done.returncode == 0 and counts, done.stdout + done.stderr
        print(f"{name}: {counts[0]}")
