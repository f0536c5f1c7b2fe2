"""Signing up, passwords, and the limits on both."""

import re
from concurrent.futures import ThreadPoolExecutor

import pytest
from django.contrib.auth.models import User
from django.db import connection
from django.test import Client
from django.utils import timezone

from pokeladder.ladder.accounts.rate_limits import TooOften, spend
from pokeladder.ladder.accounts.tokens import issue_token, owner_of
from pokeladder.ladder.models import RateCount

PASSWORD, NEW_PASSWORD = "cerulean gym", "a new bicycle"
EMAIL = "misty@example.test"
LOGINS = ["/accounts/login/", "/admin/login/"]


@pytest.fixture
def misty(db):
    return User.objects.create_user("misty", EMAIL, PASSWORD, is_staff=True)


def log_in(password, address="192.0.2.1", path=LOGINS[0], username="misty"):
    return Client(REMOTE_ADDR=address).post(path, {"username": username, "password": password})


def sign_up(name, address="192.0.2.1", **more):
    form = {"username": name, "password1": PASSWORD, "password2": PASSWORD, **more}
    return Client(REMOTE_ADDR=address).post("/accounts/signup/", form)


def test_an_email_address_is_optional(db):
    sign_up("ash")
    sign_up("misty", email=EMAIL)
    assert dict(User.objects.values_list("username", "email")) == {"ash": "", "misty": EMAIL}


def test_closed_sign_up_makes_no_account_and_is_not_offered(ladder, misty, settings, client):
    settings.SIGNUP_IS_OPEN = False
    refused = sign_up("ash")
    assert (refused.status_code, User.objects.count()) == (403, 1) and "closed" in refused.text
    assert "/accounts/signup/" not in client.get("/").text + client.get(LOGINS[0]).text
    assert log_in(PASSWORD).status_code == 302


def test_sign_ups_are_limited_by_address_and_ipv6_by_network(db, settings):
    settings.LIMITS = {"signups": 1}
    addresses = ["2001:db8::1", "2001:db8::2:2", "2001:db8:0:1::1", "192.0.2.1", "::ffff:192.0.2.1"]
    answers = [sign_up(f"user{n}", address) for n, address in enumerate(addresses)]
    assert [answer.status_code for answer in answers] == [302, 429, 302, 302, 429]
    assert User.objects.count() == 3
    assert "1 an hour" in answers[1].text and 'value="user1"' in answers[1].text


@pytest.mark.parametrize("path", LOGINS)
def test_wrong_passwords_are_limited_and_right_ones_are_not_counted(misty, settings, path):
    settings.LIMITS = {"failed_logins": 2}
    tries = [PASSWORD, PASSWORD, "wrong", PASSWORD, "wrong"]
    assert [log_in(one, path=path).status_code for one in tries] == [302, 302, 200, 302, 200]
    for either in LOGINS:
        refused = log_in(PASSWORD, path=either)
        assert refused.status_code == 429 and 0 < int(refused["Retry-After"]) <= 3600
    assert log_in(PASSWORD, "192.0.2.2", path).status_code == 302
    RateCount.objects.update(ends_at=timezone.now())
    assert log_in(PASSWORD, path=path).status_code == 302


def test_guesses_at_one_account_from_many_addresses_are_limited(misty, settings):
    settings.LIMITS = {"failed_logins": 1}
    spellings = ["misty", " misty", "\uff4disty"] * 2
    answers = [log_in("wrong", f"192.0.2.{n}", username=name) for n, name in enumerate(spellings)]
    assert [answer.status_code for answer in answers] == [200] * 5 + [429]


@pytest.mark.django_db(transaction=True)
def test_a_rate_holds_across_connections_and_old_counts_are_dropped(settings):
    settings.LIMITS = {"checks": 5}

    def is_allowed(_):
        try:
            spend("checks", "someone")
        except TooOften:
            return False
        finally:
            connection.close()
        return True

    with ThreadPoolExecutor(6) as threads:
        assert sum(threads.map(is_allowed, range(12))) == 5
    RateCount.objects.update(ends_at=timezone.now())
    spend("checks", "someone else")
    assert RateCount.objects.count() == 1


def test_a_reset_link_works_once_and_ends_sessions_and_tokens(misty, settings, client, mailoutbox):
    settings.EMAIL_HOST, settings.PUBLIC_URL = "mail.test", "https://ladder.test"
    elsewhere, token = Client(), issue_token(misty)
    elsewhere.force_login(misty)
    known, unknown = (
        client.post("/accounts/reset/", {"email": email}, headers={"host": "localhost"})
        for email in (EMAIL.upper(), "nobody@example.test")
    )
    assert known.url == unknown.url and [mail.to for mail in mailoutbox] == [[EMAIL]]
    link = re.search(r"https://ladder\.test(/\S+)", mailoutbox[0].body)[1]
    client.post(
        client.get(link).url, dict.fromkeys(("new_password1", "new_password2"), NEW_PASSWORD)
    )
    assert [log_in(one).status_code for one in (PASSWORD, NEW_PASSWORD)] == [200, 302]
    assert (owner_of(token), elsewhere.get("/agents/").status_code) == (None, 302)
    assert "has been used" in Client().get(link, follow=True).text


def test_resets_are_limited_by_address_and_by_mailbox(misty, settings, mailoutbox):
    settings.EMAIL_HOST, settings.LIMITS = "mail.test", {"resets": 2}
    answers = [
        Client(REMOTE_ADDR=f"192.0.2.{n}").post("/accounts/reset/", {"email": EMAIL})
        for n in (1, 1, 1, 2)
    ]
    assert ([a.status_code for a in answers], len(mailoutbox)) == ([302, 302, 429, 302], 2)


def test_with_no_mail_server_the_page_says_whom_to_ask(misty, client, mailoutbox):
    page = client.post("/accounts/reset/", {"email": EMAIL}).text
    assert "changepassword" in page and not mailoutbox


def test_changing_the_password_or_the_address_takes_the_password(misty, client, settings):
    def change(password):
        new = dict.fromkeys(("new_password1", "new_password2"), NEW_PASSWORD)
        email = {"save": "email", "email": "new@example.test", "password": password}
        forms = [email, {"save": "password", "old_password": password, **new}]
        return [client.post("/accounts/", form).status_code for form in forms]

    settings.LIMITS = {"failed_logins": 3}
    client.force_login(misty)
    assert change("wrong") == [200, 200] and User.objects.get().email == EMAIL
    assert change(PASSWORD) == [302, 302] and User.objects.get().email == "new@example.test"
    assert log_in(NEW_PASSWORD).status_code == 302
    assert change("wrong") == [200, 429]
