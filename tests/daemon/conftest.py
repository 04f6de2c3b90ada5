import pytest

import nird
from nird.simulation import simulate

from .bench import Bench


@pytest.fixture(scope="session")
def simulated():
    return simulate(0)


@pytest.fixture(scope="session")
def model_file(simulated, tmp_path_factory):
    """A model of one property, so that a spectrum gives one result."""
    properties = list(simulated.references.values)[:1]
    model = nird.calibrate(simulated.master, simulated.references, properties=properties, components=5)
    nird.save(model, path := tmp_path_factory.mktemp("model") / "model.nird")
    return path


@pytest.fixture
def bench(tmp_path, simulated, model_file):
    yield (bench := Bench(tmp_path, simulated, model_file))
    bench.kill()
