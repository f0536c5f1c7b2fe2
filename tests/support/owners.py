"""The owner's API, as one account calls it."""

from django.test import Client

from pokeladder.ladder.accounts.tokens import issue_token


def caller(user):
    headers = {"authorization": f"Bearer {issue_token(user)}"} if user else {}
    client = Client(headers=headers)

    def call(method, path, **body):
        send = getattr(client, method.lower())
        return send(f"/api/v1/{path}", body, content_type="application/json")

    return call
