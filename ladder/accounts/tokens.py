"""API tokens. Only their hashes are kept."""

import hashlib
import secrets

from django.contrib.auth.models import User

from pokeladder.ladder.accounts.quotas import within_quotas
from pokeladder.ladder.models import Token

SHOWN_CHARACTERS = 8


def issue_token(owner: User) -> str:
    token = f"pl_{secrets.token_urlsafe(32)}"
    with within_quotas(owner):
        Token.objects.create(owner=owner, digest=_digest(token), start=token[:SHOWN_CHARACTERS])
    return token


def owner_of(token: str) -> User | None:
    return User.objects.filter(tokens__digest=_digest(token), is_active=True).first()


def _digest(token: str) -> str:
    return hashlib.sha256(token.encode(errors="replace")).hexdigest()
