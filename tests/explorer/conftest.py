from functools import cache

import pytest

from app.server import create_app
from backend.services.results import open_analysis
from tests.backend.servers import in_process
from tests.explorer.studies import install, result_of


@pytest.fixture(scope="session")
def explorer(tmp_path_factory):
    """A client of the whole application, in this process."""
    with in_process(tmp_path_factory.mktemp("explorer") / "data", create=create_app) as api:
        yield api


@pytest.fixture(scope="session")
def analysis_of(explorer):
    """Gives the ID of one of `studies.STUDIES` on that server."""
    return cache(lambda name: install(explorer.context, result_of(name)))


@pytest.fixture(scope="session")
def stored(explorer, analysis_of):
    """Gives the opened file of one of them."""
    return lambda name: open_analysis(explorer.context, analysis_of(name))
