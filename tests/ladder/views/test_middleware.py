"""Bad request bodies and forms get a quick, clear refusal."""

import gzip
import json

import pytest
from django.contrib.auth.models import User
from django.core.files.uploadedfile import SimpleUploadedFile
from django.test import Client

from pokeladder.ladder.accounts.tokens import issue_token
from pokeladder.ladder.models import Agent

FORM = "application/x-www-form-urlencoded"
ENDPOINT = {"name": "agent", "url": "https://agent.test/"}
MODEL = {"name": "agent", "model": "m", "base_url": "https://model.test/v1"}


@pytest.fixture
def client(ladder, owner):
    client = Client(headers={"authorization": f"Bearer {issue_token(owner)}"})
    client.force_login(owner)
    return client


def post(client, body, path="/api/v1/agents", kind="application/json", **headers):
    return client.generic("POST", path, body, kind, headers=headers)


@pytest.mark.parametrize("bad", ["\0", "\ud800"], ids=ascii)
def test_unstorable_text_is_refused_in_every_field_of_the_api(client, bad):
    bodies = [ENDPOINT | {name: ENDPOINT[name] + bad} for name in ENDPOINT]
    bodies += [ENDPOINT | {"ladders": [bad]}, MODEL | {bad: 1}]
    for name in (*MODEL, "api_key", "provider", "harness", "reasoning_effort"):
        bodies.append(MODEL | {name: MODEL.get(name, "") + bad})
    for body in bodies:
        assert post(client, json.dumps(body)).status_code == 422, ascii(body)
    assert not Agent.objects.filter(bot="").exists()


@pytest.mark.stack
@pytest.mark.parametrize(
    "number", ["NaN", "Infinity", "-1", "1e400", "9" * 400], ids=lambda n: n[:9]
)
def test_absurd_numbers_are_refused_by_name(client, ladder, number):
    for name in ("dollar_cap", "game_cap", "games_at_once", "temperature", "input_price"):
        refused = post(client, f'{json.dumps(MODEL)[:-1]}, "{name}": {number}}}')
        assert refused.status_code == 422 and name in refused.text
        form = MODEL | {"provider": "custom", "harness": "plain", "games_at_once": 1}
        page = client.post("/agents/new/model/", form | {"ladders": ladder.pk, name: number})
        assert list(page.context["form"].errors) == [name]


@pytest.mark.parametrize(
    ("body", "status", "told"),
    [
        ("{", 400, "not JSON"),
        (b"\xff\xfe\xfd", 400, "not JSON"),
        ("[" * 30_000 + "]" * 30_000, 400, "nested too deeply"),
        (json.dumps(MODEL)[:-1] + f', "gate": {"[" * 500}{"]" * 500}}}', 422, "gate"),
        (json.dumps(ENDPOINT | {"name": "n" * 41}), 422, "up to 40"),
        (json.dumps(ENDPOINT | {"url": "https://a.test/" + "u" * 500}), 422, "longer than 500"),
        (" " * 70_000, 413, "over 64 KB"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_body_past_a_limit_is_refused_with_the_cause(client, body, status, told):
    refused = post(client, body)
    assert refused.status_code == status and told in refused.json()["detail"]


@pytest.mark.parametrize("path", ["/api/v1/agents", "/accounts/login/", "/admin/login/"])
def test_nothing_compressed_or_large_is_read(client, path):
    bomb = post(client, gzip.compress(b" " * 10**6), path, FORM, content_encoding="gzip")
    large = client.post(path, {"file": SimpleUploadedFile("large", b" " * 70_000)})
    assert (bomb.status_code, large.status_code) == (415, 413)
    assert "compressed" in bomb.text and "64 KB" in large.text


@pytest.mark.stack
@pytest.mark.parametrize(
    ("bad", "charset"), [("\0", "utf-8"), ("+2AA-", "utf-7"), ("\\ud800", "unicode_escape")]
)
def test_no_form_takes_a_nul_or_a_lone_surrogate(client, settings, bad, charset):
    settings.EMAIL_HOST = "mail.test"
    names = (
        "username",
        "email",
        "password",
        "password1",
        "name",
        "url",
        "ladders",
        "model",
        "next",
    )
    part = '--b\r\nContent-Disposition: form-data; name="{}"\r\n\r\nx{}\r\n'
    body = "".join(part.format(name, bad) for name in names) + "--b--\r\n"
    kind = f"multipart/form-data; boundary=b; charset={charset}"
    pages = ["/accounts/signup/", "/accounts/login/", "/accounts/reset/", "/admin/login/"]
    for path in (*pages, "/agents/new/", "/agents/new/model/"):
        page = post(client, body, path, kind)
        assert page.status_code == 200 and page.context["form"].errors, path
    assert User.objects.count() == 1


@pytest.mark.stack
def test_the_operators_uploads_are_larger_and_bounded_too(db, admin_client):
    def upload(*sizes):
        files = [SimpleUploadedFile(f"{n}.txt", b"x" * size) for n, size in enumerate(sizes)]
        return admin_client.post("/admin/ladder/ladder/add/", {"team_files": files})

    assert upload(*[1000] * 200).status_code == 200
    many, large = upload(*[1] * 1001), upload(5 * 2**20)
    assert (many.status_code, large.status_code) == (400, 413)
    assert "1,000 files" in many.text and "4 MB" in large.text
