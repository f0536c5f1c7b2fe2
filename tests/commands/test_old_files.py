"""Bundles, experiment folders and runs of the situations that an earlier release wrote."""

import json
import zipfile

import pytest

from tests.support.releases import (
    FIXTURES,
    SECOND,
    checksum,
    decisions_asked,
    differences,
    second_releases_agents,
    succeed,
)


@pytest.fixture
def files(tmp_path):
    with zipfile.ZipFile(FIXTURES / "second-release.zip") as archive:
        archive.extractall(tmp_path)
    return tmp_path


def printed(*arguments):
    return json.loads(succeed(*arguments, "--json"))


@pytest.mark.stack
def test_the_bundles_and_experiments_verify(files):
    shown = SECOND.shown["logs"]
    found = printed("verify", *(files / name for name in shown))
    for count in ("verified", "ratings"):
        assert found[count] == sum(each["verify"][count] for each in shown.values()) > 0


@pytest.mark.stack
@pytest.mark.parametrize("name", SECOND.shown["logs"])
def test_their_games_export_the_same_decisions(name, files):
    shown, out = SECOND.shown["logs"][name], files / "decisions.jsonl"
    assert differences(shown["export"], printed("export", files / name, "--out", out)) == []
    answers = [
        [line["game_id"], line["player"]["side"], line["answer"]["action"], line["result"]]
        for line in map(json.loads, out.read_text().splitlines())
    ]
    assert checksum(sorted(answers)) == shown["answers"]


def test_runs_of_the_situations_compare_as_they_did(files):
    found = printed("situations", "compare", files / "run-under-way.json", files / "run.json")
    assert differences(SECOND.shown["comparison"], found) == []


@pytest.mark.stack
@pytest.mark.parametrize("name", ["experiment", "experiment-under-way", "run-under-way.json"])
def test_the_same_command_resumes_it_and_buys_no_answer_twice(name, files):
    shown = SECOND.shown["resumed"][name]
    with second_releases_agents() as (endpoint, *_):
        found = printed(*shown["command"], "--out", files / name)
    assert differences(shown["printed"], found) == []
    assert decisions_asked(endpoint) == shown["asked"]
