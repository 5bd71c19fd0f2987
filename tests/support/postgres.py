"""A private, real PostgreSQL on loopback. Tests ask for the `postgres_url` fixture."""

import os
import secrets
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import pytest

# Where this is set, a missing server is a failure and not a reason to skip.
REQUIRED = "STEPSTORM_REQUIRE_POSTGRES"
PATIENCE_SECONDS = 120


def programs_folder():
    """Debian keeps the server's programs off the PATH, in a folder for each version."""
    debian = sorted(
        Path("/usr/lib/postgresql").glob("*/bin/initdb"), key=lambda path: float(path.parts[-3])
    )
    found = debian[-1] if debian else shutil.which("initdb")
    return Path(found).resolve().parent if found else None


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


@contextmanager
def running_server(programs):
    """Yields the server's URL, without a database."""
    # PostgreSQL refuses to run as root, and no other user can enter pytest's folders.
    user = "nobody" if os.geteuid() == 0 else None
    password, port = secrets.token_hex(12), free_port()
    with tempfile.TemporaryDirectory(prefix="stepstorm-postgres-") as name:
        folder = Path(name)
        (folder / "password").write_text(password)
        if user:
            shutil.chown(folder, user)
            shutil.chown(folder / "password", user)
        log = folder / "log"
        with log.open("w") as output:
            options = {"cwd": folder, "user": user, "stdout": output, "stderr": output}
            create = [programs / "initdb", "-D", "data", "-U", "tester", "--pwfile=password"]
            create += ["--auth=scram-sha-256", "--encoding=UTF8", "--no-locale", "--no-sync"]
            assert subprocess.run(create, **options).returncode == 0, log.read_text()
            # The tests kill clients, never the server, so it need not wait for the disk.
            start = [programs / "postgres", "-D", "data", "-h", "127.0.0.1", "-p", str(port)]
            server = subprocess.Popen([*start, "-F", "-k", ""], **options)
        try:
            url = f"postgresql://tester:{password}@127.0.0.1:{port}"
            wait_until_ready(server, url, log)
            yield url
        finally:
            server.send_signal(signal.SIGINT)  # Its fast shutdown, which waits for no client.
            server.wait(PATIENCE_SECONDS)


def wait_until_ready(server, url, log):
    import psycopg

    deadline = time.monotonic() + PATIENCE_SECONDS
    while server.poll() is None and time.monotonic() < deadline:
        try:
            return psycopg.connect(f"{url}/postgres").close()
        except psycopg.OperationalError:
            time.sleep(0.05)
    raise RuntimeError(f"PostgreSQL did not start:\n{log.read_text()}")


@pytest.fixture(scope="session")
def postgres_server():
    programs = programs_folder()
    if programs is None:
        give_up = pytest.fail if os.environ.get(REQUIRED) else pytest.skip
        give_up("PostgreSQL is not installed. On Debian: apt-get install postgresql")
    with running_server(programs) as url:
        yield url


@pytest.fixture
def postgres_url(postgres_server):
    """The URL of a new, empty database."""
    import psycopg

    name = f"test_{secrets.token_hex(6)}"
    with psycopg.connect(f"{postgres_server}/postgres", autocommit=True) as connection:
        connection.execute(f"CREATE DATABASE {name}")
    return f"{postgres_server}/{name}"
