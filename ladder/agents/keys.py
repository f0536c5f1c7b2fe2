"""Owners' provider keys, encrypted, each sealed together with the one base URL that it is for."""

import base64
import json

from cryptography.fernet import Fernet, InvalidToken
from django.utils.crypto import salted_hmac

from pokeladder.battle.play.agent import Refused


def _fernet() -> Fernet:
    secret = salted_hmac("provider keys", "1", algorithm="sha256").digest()
    return Fernet(base64.urlsafe_b64encode(secret))


def seal(key: str, base_url: str) -> str:
    return _fernet().encrypt(json.dumps([base_url, key]).encode()).decode() if key else ""


def unseal(sealed: str, base_url: str) -> str:
    if not sealed:
        return ""
    try:
        entered_with, key = json.loads(_fernet().decrypt(sealed))
    except InvalidToken:
        raise Refused(
            "The site's secret has changed, so the key is lost. Enter it again."
        ) from None
    if entered_with != base_url:
        raise Refused("The key was entered for another base URL. Enter one for this.")
    return str(key)
