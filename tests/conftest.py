"""What tests need from the machine: a clean environment, Postgres and the public data."""

import os
import uuid
from pathlib import Path

import pytest
from sqlalchemy import create_engine, make_url, text

from servers import opensearch, s3, solr, spark  # noqa: F401


def pytest_addoption(parser):
    parser.addoption("--no-skips", action="store_true", help="fail the run if any test is skipped")


def pytest_sessionfinish(session):
    reporter = session.config.pluginmanager.get_plugin("terminalreporter")
    if session.config.getoption("--no-skips") and reporter and reporter.stats.get("skipped"):
        reporter.write_line("\nA test was skipped, and --no-skips makes that a failure.", red=True)
        session.exitstatus = session.exitstatus or pytest.ExitCode.TESTS_FAILED


def required(variable, what):
    if not os.environ.get(variable):
        pytest.skip(f"set {variable} to {what}")
    return os.environ[variable]


@pytest.fixture(autouse=True, scope="session")
def clean_environment():
    """No test sees the home or the settings of the person who runs it."""
    with pytest.MonkeyPatch.context() as patch:
        for name in list(os.environ):
            if name.startswith("CLICKLOOP_") and not name.startswith("CLICKLOOP_TEST_"):
                patch.delenv(name)
        yield


@pytest.fixture
def postgres_url():
    """An empty database of this test's own."""
    yield from database()


def database():
    server = make_url(required("CLICKLOOP_TEST_POSTGRES", "the URL of a Postgres that may create databases"))
    admin = create_engine(server.set(drivername="postgresql+psycopg2"), isolation_level="AUTOCOMMIT")
    name = f"clickloop_test_{uuid.uuid4().hex}"
    with admin.connect() as connection:
        connection.execute(text(f"create database {name}"))
    yield server.set(database=name).render_as_string(hide_password=False)
    with admin.connect() as connection:
        connection.execute(text(f"drop database {name} with (force)"))
    admin.dispose()


@pytest.fixture(scope="session")
def data():
    return Path(required("CLICKLOOP_TEST_DATA", "the folder of public data")).resolve()
