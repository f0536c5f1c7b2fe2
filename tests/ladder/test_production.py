"""The settings of a public site."""

import runpy

import pytest

from pokeladder.battle.base.errors import UserError
from tests.support.processes import ROOT, pokeladder

KEY = "0123456789abcdef" * 4
PUBLIC = {"POKELADDER_URL": "https://Ladder.test:443/", "POKELADDER_SECRET_KEY": KEY}


@pytest.fixture
def load(monkeypatch, tmp_path):
    def load(**variables):
        for name, value in {"POKELADDER_HOME": str(tmp_path), **variables}.items():
            monkeypatch.setenv(name, value)
        return runpy.run_path(str(ROOT / "ladder/settings.py"))

    return load


def test_djangos_deployment_check_is_clean_with_nothing_silenced(tmp_path):
    env = PUBLIC | {"POKELADDER_HOME": tmp_path}
    done = pokeladder("check", "--deploy", "--fail-level", "WARNING", env=env)
    assert (done.returncode, done.stderr) == (0, "") and "(0 silenced)" in done.stdout
    assert not (tmp_path / "secret-key").exists()


def test_a_public_site_answers_only_its_own_name_and_only_over_https(load, settings, client, db):
    for name, value in load(**PUBLIC).items():
        if name.startswith(("SECURE_", "CSRF_", "SESSION_", "ALLOWED_")):
            setattr(settings, name, value)

    def get(path, host, secure=False):
        return client.get(path, headers={"host": host}, secure=secure)

    page = get("/accounts/login/", "ladder.test", secure=True)
    assert page.cookies["csrftoken"]["secure"] and "max-age" in page["Strict-Transport-Security"]
    assert settings.CSRF_TRUSTED_ORIGINS == ["https://ladder.test"]
    assert get("/live/", "127.0.0.1").url == "https://ladder.test/live/"
    assert get("/health", "127.0.0.1").status_code not in (301, 400)
    other = get("/accounts/login/", "other.test", secure=True)
    assert other.status_code == 400 and "POKELADDER_URL" in other.text


def test_limits_are_on_in_public_and_out_of_the_way_locally(load):
    assert load()["LIMITS"] == {"failed_logins": 30}
    limits = load(**PUBLIC, POKELADDER_LIMITS="agents=3, checks = 0,")["LIMITS"]
    assert (limits["agents"], limits["checks"], limits["tokens"]) == (3, 0, 10)


def test_mail_settings_come_from_one_url(load):
    loaded = load(**PUBLIC, POKELADDER_MAIL_URL="smtp://me%40x.test:p%2Fw@mail.test")
    names = ("HOST", "PORT", "HOST_USER", "HOST_PASSWORD", "USE_TLS", "USE_SSL")
    expected = ["mail.test", 587, "me@x.test", "p/w", True, False]
    assert [loaded[f"EMAIL_{name}"] for name in names] == expected
    assert loaded["DEFAULT_FROM_EMAIL"] == "pokeladder@ladder.test"


@pytest.mark.parametrize(
    ("name", "value"),
    [
        *(("URL", url) for url in ("ladder.test", "http://ladder.test", "https://", "https://*")),
        *(("URL", f"https://{rest}") for rest in ("a.test/b", "u@a.test", "a.test:x", ".a.test")),
        *(("SECRET_KEY", key) for key in ("", "changeme", "x" * 64)),
        *(("LIMITS", limits) for limits in ("agent=3", "agents=-1", "agents")),
        *(("MAIL_URL", url) for url in ("mail.test", "http://mail.test", "smtp://u:p/w@m.test")),
        ("MAIL_FROM", "nobody"),
        ("SIGNUP", "maybe"),
    ],
)
def test_a_wrong_setting_is_named(load, name, value):
    with pytest.raises(UserError, match=f"POKELADDER_{name} must"):
        load(**PUBLIC | {f"POKELADDER_{name}": value})
