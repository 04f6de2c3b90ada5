"""What holds for every output to a server."""

import socket
import subprocess
import sys

import pytest
import trustme

from nird import DataError, UsageError
from tests.bench import until

from .servers import PASSWORD


def ids(server):
    return [row["result_id"] for row in server.received()]


def at_port(port):
    return [
        {"type": "postgresql", "host": "127.0.0.1", "port": port, "database": "lab", "site": "north"},
        {"type": "mqtt", "host": "127.0.0.1", "port": port},
        {"type": "webhook", "url": f"http://127.0.0.1:{port}/"},
    ]


def test_a_daemon_resumes_in_order_after_the_servers_stop_mid_stream(bench, postgresql, mqtt, webhook, tmp_path):
    servers, credentials = (postgresql, mqtt, webhook), tmp_path / "credentials"
    credentials.mkdir()
    (credentials / "LAB_SECRET").write_text(PASSWORD + "\n")
    (credentials / "hook").write_text(f"http://lab:{PASSWORD}@127.0.0.1:{webhook.port}/in?key={PASSWORD}\n")
    hook = {"type": "webhook", "url_from": "hook", "batch_size": 3}
    bench.configure([postgresql.options(), mqtt.options(), hook], a={})
    bench.start(CREDENTIALS_DIRECTORY=str(credentials), LAB_SECRET="the credential comes first")
    for number in range(10):
        bench.drop(f"{number}.csv", bench.table(number))
    until(lambda: all(map(ids, servers)))
    for number, server in enumerate(servers, 1):
        bench.drop(f"batch{number}.csv", bench.table(*range(10 * number, 10 * number + 10)))
        server.stop()
    try:
        bench.drop("last.csv", bench.table(40))
        until(lambda: len({event.get("output") for event in bench.events("degraded")}) == 3)
        status = bench.run("status", status=1)
    finally:
        for server in servers:
            server.start()
    until(lambda: len(bench.results()) == 41)
    stored = [result.result_id for result in bench.results()]
    until(lambda: all(set(ids(server)) == set(stored) for server in servers))
    bench.stop()
    assert ids(postgresql) == list(dict.fromkeys(ids(mqtt))) == list(dict.fromkeys(ids(webhook))) == stored
    assert webhook.requests[0][0] == f"/in?key={PASSWORD}"
    assert webhook.requests[0][1]["Authorization"] == "Basic bGFiOnMzY3JldC1QYTU1"
    assert "webhook" in status.stdout
    kept = [path.read_bytes() for path in (tmp_path / "log", *(tmp_path / "state").rglob("*")) if path.is_file()]
    assert PASSWORD.encode() not in b"".join(kept) + (status.stdout + status.stderr).encode()


def test_tls_is_verified(server, output, results, ca_file, tmp_path):
    trustme.CA().cert_pem.write_to_path(foreign := tmp_path / "foreign.pem")
    options = server.options(tls=True)
    # The same server, under a name that its certificate lacks.
    misnamed = {
        key: value.replace("127.0.0.1", "localhost") for key, value in options.items() if key in ("host", "url")
    }
    for changes in ({"tls": True}, {"ca_file": foreign}, {"ca_file": ca_file, **misnamed}):
        with pytest.raises(DataError, match="certificate"):
            output(options, **changes).write(results[:1])
    output(options, ca_file=ca_file).write(results[1:])
    until(lambda: len(ids(server)) >= 29)
    assert ids(server) == [result.result_id for result in results[1:]]


@pytest.mark.parametrize("kind", ["postgresql", "mqtt"])
def test_a_host_not_known_to_be_loopback_must_prove_itself(kind, request, output, results):
    # 127.1 leads to 127.0.0.1, but only by way of the resolver.
    with pytest.raises(DataError, match="certificate"):
        output(request.getfixturevalue(kind).options(tls=True), host="127.1").write(results)


@pytest.mark.parametrize("index", range(3))
def test_a_silent_server_times_out(index, output, results):
    with socket.create_server(("127.0.0.1", 0)) as silent, pytest.raises(DataError, match=r"timeout|within 0.2 s"):
        output(at_port(silent.getsockname()[1])[index], timeout_seconds=0.2).write(results)


@pytest.mark.parametrize("kind", ["postgresql", "mqtt"])
def test_a_wrong_or_missing_password_is_named_but_not_shown(kind, request, output, results, monkeypatch):
    made = output(request.getfixturevalue(kind).options())
    for secret, cause in {
        "wr0ng": "authentication failed|Not authorized",
        "": "names no",
        "wr0ng\nX: 1": "one line",
    }.items():
        monkeypatch.setenv("LAB_SECRET", secret)
        with pytest.raises(DataError, match=cause) as caught:
            made.write(results)
        assert "wr0ng" not in str(caught.value)


@pytest.mark.parametrize(
    ("index", "changes", "cause"),
    [
        (0, {"password": PASSWORD}, "password_from"),
        (0, {"password_from": f"{PASSWORD}!"}, "not the secret"),
        (0, {"host": f"postgresql://lab:{PASSWORD}@127.0.0.1"}, "one name or address"),
        (0, {"host": "/run,127.1"}, "one name or address"),
        (0, {"database": f"password={PASSWORD}"}, "not a connection string"),
        (0, {"site": " "}, "site"),
        (0, {"ca_file": __file__}, "no certificate"),
        (1, {"topic": "nird/#"}, "wildcards"),
        (1, {"topic": "nird/{sample}"}, "placeholders"),
        (2, {"url": f"https://127.0.0.1/?key={PASSWORD}"}, "url_from"),
        (2, {"url": f"https://lab:{PASSWORD}@127.0.0.1/"}, "url_from"),
        (2, {"url": f"https://lab:{PASSWORD}"}, "form"),
        (2, {"url": "http://127.1/"}, "not encrypted"),
        (2, {"token_from": "A", "token_header": f"X-Key: {PASSWORD}"}, "header's name"),
    ],
)
def test_unsafe_options_are_refused(index, changes, cause, output):
    with pytest.raises(UsageError, match=cause) as caught:
        output(at_port(1)[index], **changes)
    assert PASSWORD not in str(caught.value)


@pytest.mark.parametrize("command", ["check", "run"])
def test_a_missing_library_gives_its_install_command(command, bench):
    bench.configure(at_port(1), a={})
    script = "import sys; sys.modules.update(psycopg=None, httpx=None, paho=None); from nird.cli import main; main()"
    arguments = [sys.executable, "-c", script, command, "--config", bench.config]
    done = subprocess.run(arguments, capture_output=True, text=True, timeout=60)
    assert done.returncode == 78
    for extra in ("postgresql", "mqtt", "webhook"):
        assert f'pip install ".[{extra}]"' in done.stderr
