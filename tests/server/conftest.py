import pytest
from harness import Postgres, Site


@pytest.fixture(scope="session")
def postgres():
    cluster = Postgres()
    yield cluster
    cluster.remove()


@pytest.fixture
def site(request, tmp_path):
    """On SQLite, or on each store for a test that is marked `both_stores`."""
    is_shared = getattr(request, "param", None) == "postgres"
    made = Site(tmp_path, request.getfixturevalue("postgres").database() if is_shared else None)
    yield made
    made.close()


def pytest_configure(config):
    config.addinivalue_line("markers", "both_stores: runs on SQLite and on PostgreSQL")


def pytest_generate_tests(metafunc):
    if metafunc.definition.get_closest_marker("both_stores"):
        metafunc.parametrize("site", ["sqlite", "postgres"], indirect=True)


@pytest.fixture
def server(site):
    return site.serve()


@pytest.fixture
def bot(site):
    return site.token("actor", "bot")


@pytest.fixture
def dana(site):
    return site.token("approver", "dana")
