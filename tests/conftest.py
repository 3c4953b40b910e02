import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

import app  # noqa: F401 (before any test imports Dash)
from dtu_engine.compute.startup import tune_process

tune_process()
# On a busy machine a job of low priority would hardly run, and every deadline would depend on the load.
os.environ.setdefault("DTU_JOB_NICENESS", "0")

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    max_examples=40,
    database=None,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("seeded")

SHARED = Path(os.environ.get("DTU_SHARED_DATA", Path(__file__).resolve().parents[2] / "shared" / "data"))
SLOWEST = ("tests/test_docs.py", "tests/browser/", "tests/backend/")


def pytest_collection_modifyitems(items):
    """The slowest files go first, so that no core is left alone with one at the end."""
    items.sort(key=lambda item: not item.nodeid.startswith(SLOWEST))


@pytest.fixture(scope="session", autouse=True)
def _own_cache(tmp_path_factory):
    """No test writes to the cache in the user's home."""
    os.environ["XDG_CACHE_HOME"] = str(tmp_path_factory.mktemp("cache"))


@pytest.fixture(scope="session")
def shared():
    """The folder of public test data, which is read in place."""
    if not SHARED.is_dir():
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"no public test data at {SHARED}")
    return SHARED
