"""A real PostgreSQL server on a port and in a folder of its own, for tests and benchmarks.

with Server() as server:
    url = server.fresh_database()
    server.restart()
"""

import itertools
import os
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from pathlib import Path

PASSWORD = "open-sesame"
# PostgreSQL refuses to run as root.
_AS_OWNER = {"user": "postgres", "group": "postgres", "extra_groups": []} if os.geteuid() == 0 else {}


def _programs():
    debian = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"), key=lambda path: float(path.parts[-3]))
    if not (initdb := shutil.which("initdb") or next(reversed(debian), None)):
        raise RuntimeError("PostgreSQL's server is not installed: apt-get install postgresql")
    return Path(initdb).resolve().parent


def sql(url, statement):
    import psycopg

    with psycopg.connect(url, autocommit=True) as db:
        cursor = db.execute(statement)
        return cursor.fetchall() if cursor.description else []


class Server:
    def __init__(self, *, fsync=False):
        """Without `fsync` it still survives its own crash, though not the machine's. A benchmark should turn it on."""
        self._fsync, self._numbers, self.process = fsync, itertools.count(1), None

    def __enter__(self):
        self._bin, self.folder = _programs(), Path(tempfile.mkdtemp(prefix="trueup-postgresql-"))
        try:
            (self.folder / "password").write_text(PASSWORD)
            if _AS_OWNER:
                for path in (self.folder, self.folder / "password"):
                    shutil.chown(path, "postgres")
            # Tests connect thousands of times, and SCRAM is slow on purpose.
            options = ["--username=trueup", "--pwfile=password", "--auth=md5", "--no-sync", "--no-locale"]
            command = [self._bin / "initdb", *options, "--encoding=UTF8", "data"]
            subprocess.run(command, cwd=self.folder, check=True, stdout=subprocess.DEVNULL, **_AS_OWNER)
            with socket.create_server(("127.0.0.1", 0)) as probe:
                self.port = probe.getsockname()[1]
            self.start()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        self.stop(crash=True)
        shutil.rmtree(self.folder)

    def url(self, database="postgres"):
        return f"postgresql://trueup:{PASSWORD}@127.0.0.1:{self.port}/{database}"

    def fresh_database(self):
        """The URL of an empty one."""
        name = f"state{next(self._numbers)}"
        sql(self.url(), f"CREATE DATABASE {name}")
        return self.url(name)

    def drop_database(self, url):
        sql(self.url(), f"DROP DATABASE {url.rpartition('/')[2]} WITH (FORCE)")

    def start(self):
        import psycopg

        settings = {"port": self.port, "listen_addresses": "127.0.0.1", "unix_socket_directories": ""}
        options = [f"--{name}={value}" for name, value in (settings | {"fsync": self._fsync}).items()]
        with (log := self.folder / "log").open("a") as out:
            command = [self._bin / "postgres", "-D", "data", *options]
            self.process = subprocess.Popen(command, cwd=self.folder, stdout=out, stderr=out, **_AS_OWNER)
        deadline = time.monotonic() + 60
        while True:
            try:
                sql(self.url(), "SELECT 1")
                return
            except psycopg.OperationalError:
                if self.process.poll() is not None or time.monotonic() > deadline:
                    raise RuntimeError(f"PostgreSQL did not start:\n{log.read_text()}") from None
                time.sleep(0.05)

    def stop(self, *, crash=False):
        """With `crash` it writes nothing more, and must recover from its log."""
        if self.process:
            self.process.send_signal(signal.SIGQUIT if crash else signal.SIGINT)
            self.process.wait()
            self.process = None

    def restart(self, *, crash=False, down_for=0):
        self.stop(crash=crash)
        time.sleep(down_for)
        self.start()
