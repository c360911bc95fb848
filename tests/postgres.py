"""A throwaway Postgres from the installed binaries, as pytest fixtures and as a context manager."""

import os
import pwd
import shutil
import signal
import subprocess
import tempfile
import time
import uuid
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote

import pytest

MISSING = "Postgres is not installed: put initdb on PATH, or run `apt-get install postgresql`."
_SETTINGS = ["listen_addresses=", "fsync=off", "synchronous_commit=off", "full_page_writes=off", "shared_buffers=32MB"]


def find_binaries():
    """Return the folder of `initdb` and `postgres`, on PATH or where Debian keeps them, or `None`."""
    if initdb := shutil.which("initdb"):
        return Path(initdb).resolve().parent
    installed = Path("/usr/lib/postgresql").glob("*/bin/initdb")
    return max((path.parent for path in installed), key=lambda folder: float(folder.parent.name), default=None)


@dataclass(frozen=True)
class Postgres:
    """A running server. It listens only on a unix socket in its own folder, so servers never compete for a port."""

    folder: Path

    def url(self, database="postgres"):
        return f"postgresql:///{database}?host={quote(str(self.folder), safe='')}&port=5432&user=postgres"

    def create_database(self, name=None):
        """Create an empty database and return its URL."""
        name = name or f"test_{uuid.uuid4().hex}"
        self.execute(f"CREATE DATABASE {name}")
        return self.url(name)

    def execute(self, statement):
        import psycopg

        with psycopg.connect(self.url(), autocommit=True) as connection:
            connection.execute(statement)


@contextmanager
def postgres_server():
    """Run a `Postgres` for the length of the block, then delete its files."""
    binaries = find_binaries()
    if binaries is None:
        raise FileNotFoundError(MISSING)
    with tempfile.TemporaryDirectory(prefix="pg-") as name:
        folder, owner = Path(name), _owner()
        if owner:
            os.chown(folder, owner["user"], owner["group"])
        data, log = folder / "data", folder / "log"
        initdb = [binaries / "initdb", "-D", data, "-U", "postgres", "-A", "trust", "-E", "UTF8", "--no-locale", "-N"]
        serve = [binaries / "postgres", "-D", data, "-k", folder, "-p", "5432", *(f"--{one}" for one in _SETTINGS)]
        with log.open("wb") as output:
            options = {"cwd": folder, "stdout": output, "stderr": subprocess.STDOUT, **owner}
            if subprocess.run(initdb, check=False, **options).returncode:
                raise RuntimeError(f"initdb failed:\n{log.read_text()}")
            process = subprocess.Popen(serve, **options)
        try:
            _wait_until_ready(process, binaries, folder, log)
            yield Postgres(folder)
        finally:
            process.send_signal(signal.SIGQUIT)  # Postgres's immediate shutdown: the data is not wanted.
            process.wait()


def _owner():
    """Return the `subprocess` arguments that drop root, as which Postgres refuses to run."""
    if os.geteuid() != 0:
        return {}
    try:
        account = pwd.getpwnam("postgres")
    except KeyError:  # Only Debian's package creates that user.
        account = pwd.getpwnam("nobody")
    return {"user": account.pw_uid, "group": account.pw_gid, "extra_groups": []}


def _wait_until_ready(process, binaries, folder, log):
    deadline = time.monotonic() + 120
    while subprocess.run([binaries / "pg_isready", "-q", "-h", folder, "-p", "5432"], check=False).returncode:
        if process.poll() is not None or time.monotonic() > deadline:
            raise RuntimeError(f"Postgres did not start:\n{log.read_text()}")
        time.sleep(0.05)


@pytest.fixture(scope="session")
def postgres():
    """One server for the test session."""
    pytest.importorskip("psycopg")
    if find_binaries() is None:
        pytest.skip(MISSING)
    with postgres_server() as server:
        yield server


@pytest.fixture
def postgres_url(postgres):
    """The URL of an empty database."""
    name = f"test_{uuid.uuid4().hex}"
    yield postgres.create_database(name)
    postgres.execute(f"DROP DATABASE {name} WITH (FORCE)")  # Quick now, before its files have reached the disk.
