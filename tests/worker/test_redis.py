"""Celery's connection to Redis and our own, against a real server on TLS."""

import socket
import subprocess

import pytest
from kombu import Connection
from redis import RedisError

from pokeladder.battle.base.errors import UserError
from pokeladder.ladder.config.environment import redis_url
from pokeladder.ladder.monitoring.heartbeat import redis_problem
from pokeladder.worker.app import app
from tests.support.processes import free_port, listening, require, running, until


@pytest.fixture(scope="module")
def tls_redis(tmp_path_factory):
    """Its port, and its certificate, which is for localhost and is its own authority."""
    folder, port = tmp_path_factory.mktemp("tls redis"), free_port()
    key, certificate = folder / "key.pem", folder / "certificate.pem"
    make = "req -x509 -newkey rsa:2048 -nodes -subj /CN=test -addext subjectAltName=DNS:localhost"
    files = ["-keyout", key, "-out", certificate]
    subprocess.run([require("openssl"), *make.split(), *files], check=True, capture_output=True)
    command = [require("redis-server"), "--bind", "127.0.0.1", "--port", 0, "--save", ""]
    command += ["--tls-port", port, "--tls-auth-clients", "no"]
    command += ["--tls-cert-file", certificate, "--tls-key-file", key]
    with running(command, stdout=subprocess.DEVNULL):
        until(lambda: listening(port))
        yield port, certificate


def broker_problem(connection: Connection):
    try:
        with connection:
            connection.channel().client.ping()
    except RedisError as error:
        return str(error)


@pytest.mark.parametrize(
    ("host", "query", "problem"),
    [
        ("localhost", "?ssl_ca_certs={}", None),
        ("localhost", "", "certificate verify failed"),
        ("127.0.0.1", "?ssl_ca_certs={}", "mismatch"),
        ("127.0.0.1", "?ssl_cert_reqs=CERT_NONE", None),
    ],
)
def test_the_certificate_and_its_name_are_checked(tls_redis, monkeypatch, host, query, problem):
    port, certificate = tls_redis
    monkeypatch.setenv("REDIS_URL", f"rediss://{host}:{port}/0{query.format(certificate)}")
    for found in (redis_problem(redis_url()), broker_problem(app.connection(redis_url()))):
        assert problem in found if problem else found is None


@pytest.mark.stack
def test_a_redis_that_never_answers_is_given_up_on():
    with socket.create_server(("127.0.0.1", 0)) as silent:
        url = f"redis://127.0.0.1:{silent.getsockname()[1]}/0"
        assert "Timeout" in redis_problem(url)
        assert "Timeout" in broker_problem(app.connection(url))


@pytest.mark.parametrize(
    ("url", "told"),
    [
        ("rediss://localhost?ssl_ca_certs=/no/such.pem", "cannot read /no/such.pem"),
        ("rediss://localhost?ssl_cert_reqs=yes", "required or none"),
        ("redis://localhost?ssl_cert_reqs=required", "must begin with rediss://"),
    ],
)
def test_a_wrong_option_is_named(monkeypatch, url, told):
    monkeypatch.setenv("REDIS_URL", url)
    with pytest.raises(UserError, match=told):
        redis_url()
