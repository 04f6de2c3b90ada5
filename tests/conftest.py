import os

import pytest
from hypothesis import settings

import nird

settings.register_profile("seeded", derandomize=True, max_examples=40, deadline=None, database=None)
settings.load_profile("seeded")
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
os.environ["SCIPY_ARRAY_API"] = "1"  # without it, scikit-learn skips one of its estimator checks
os.environ.pop("NIRD_PLUGIN_DIRS", None)
# Hundreds of processes start, and each would compile the project again.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item, call):
    report = yield
    if report.skipped and not hasattr(report, "wasxfail") and os.environ.get("CI"):
        report.outcome = "failed"
        report.longrepr = f"a skip is a failure under CI: {report.longrepr}"
    return report


@pytest.fixture(scope="session")
def simulated():
    from nird.data.simulation import simulate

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
    from tests.bench import Bench

    yield (bench := Bench(tmp_path, simulated, model_file))
    bench.kill()
