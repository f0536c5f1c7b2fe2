"""On a public site, an endpoint shows whose it is by returning its owner's token in hello."""

import re
from urllib.parse import unquote

from django.conf import settings
from django.contrib.auth.models import User
from django.utils.crypto import salted_hmac

from pokeladder.battle.base.errors import UserError
from pokeladder.ladder.models import Agent

PREFIX = "proof_"


def proof_token(owner: User) -> str:
    # A restore winds ids back, so an id alone could be another account's later.
    account = f"{owner.pk} {owner.date_joined.timestamp():.3f}"
    return PREFIX + salted_hmac("proof", account, algorithm="sha256").hexdigest()[:32]


def shown_proof(owner: User) -> str | None:
    """What the owner's next endpoint will have to return, if anything."""
    return proof_token(owner) if settings.PUBLIC_URL else None


def required_proof(agent: Agent) -> str | None:
    return agent.proof if settings.PUBLIC_URL and agent.proof else None


def keep_proof_out_of(url: str, proof: str) -> None:
    """A server that echoes its URL would otherwise seem to know the token."""
    while (decoded := unquote(url)) != url:
        url = decoded
    if proof and proof.removeprefix(PREFIX) in re.sub(r"[\W_]", "", url.casefold()):
        raise UserError("The URL must not hold your proof token. Return it in the reply to hello.")
