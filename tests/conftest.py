import os

import pytest
from hypothesis import settings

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
