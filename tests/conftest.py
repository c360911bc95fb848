import os

import pytest
from hypothesis import settings

from tests.postgres import postgres, postgres_url  # noqa: F401

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=100)
settings.load_profile("seeded")
os.environ["LANGSMITH_TRACING"] = "false"


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item, call):
    """Under REQUIRE_ALL_TESTS, as in CI, a test that would be skipped fails instead."""
    report = yield
    if report.skipped and os.environ.get("REQUIRE_ALL_TESTS"):
        report.outcome, report.longrepr = "failed", f"Skipping is not allowed here: {report.longrepr[-1]}"
    return report
