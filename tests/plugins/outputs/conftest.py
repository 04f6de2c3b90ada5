import tempfile
from contextlib import contextmanager
from pathlib import Path

import pytest
import trustme

import nird
from nird.plugin_api.options import configure

from .servers import PASSWORD, Mosquitto, Postgres, Web

AUTHORITY = trustme.CA()


@contextmanager
def running(kind):
    # Not under pytest's folder, which the servers' users may not enter.
    with tempfile.TemporaryDirectory() as folder:
        AUTHORITY.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(
            pem := Path(folder, "server.pem")
        )
        pem.chmod(0o600)
        server = kind(Path(folder))
        try:
            yield server
        finally:
            server.stop()


@pytest.fixture(scope="session")
def cluster():
    with running(Postgres) as server:
        yield server


@pytest.fixture
def postgresql(cluster):
    cluster.sql("DROP TABLE IF EXISTS nird_results")
    return cluster


@pytest.fixture
def mqtt():
    with running(Mosquitto) as server:
        yield server


@pytest.fixture
def webhook():
    with running(Web) as server:
        yield server


@pytest.fixture(params=["postgresql", "mqtt", "webhook"])
def server(request):
    return request.getfixturevalue(request.param)


@pytest.fixture
def ca_file(tmp_path):
    AUTHORITY.cert_pem.write_to_path(path := tmp_path / "ca.pem")
    return path


@pytest.fixture(scope="session")
def results(simulated, model_file):
    return nird.predict(nird.load_model(model_file), simulated.master.take(range(30)), transfer=None, instrument="a")


@pytest.fixture
def output(monkeypatch):
    """Make an output from its entry in a configuration."""
    monkeypatch.setenv("LAB_SECRET", PASSWORD)
    monkeypatch.delenv("CREDENTIALS_DIRECTORY", raising=False)
    registry = nird.Registry()

    def make(entry, **changes):
        options = entry | changes
        return configure(registry.get(nird.Output, options.pop("type")), options)

    return make
