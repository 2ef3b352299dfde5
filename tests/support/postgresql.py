"""A real PostgreSQL on a free loopback port."""

import os
import shutil
import socket
import subprocess
import tempfile
from pathlib import Path

from tests.support.once import once

_DEBIAN = sorted(Path("/usr/lib/postgresql").glob("*/bin/pg_ctl"), key=lambda path: float(path.parts[-3]))
PG_CTL = shutil.which("pg_ctl") or str(_DEBIAN[-1] if _DEBIAN else "pg_ctl")
PASSWORD = "a-database-password"


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


class PostgreSQL:
    def __enter__(self):
        self._folder, self._port = tempfile.mkdtemp(prefix="postgresql-"), free_port()
        self._user = "nobody" if os.geteuid() == 0 else None  # it will not run as root
        if self._user:
            shutil.chown(self._folder, self._user)
        empty = once("postgresql", self._make_empty_cluster)
        subprocess.run(["cp", "-a", empty, f"{self._folder}/data"], check=True)
        self.url = f"postgresql://cupper:{PASSWORD}@127.0.0.1:{self._port}/postgres"
        self.start()
        return self

    def __exit__(self, *error):
        try:
            self.crash()
        finally:
            shutil.rmtree(self._folder)

    def _make_empty_cluster(self, path):
        self._control("initdb", "-o", "--username=cupper --auth=trust --no-sync --encoding=UTF8 --locale=C")
        Path(self._folder, "data").rename(path)

    def start(self):
        # Tests crash the server but not the machine, so nothing has to reach the disk.
        options = f"-p {self._port} -k {self._folder} -h 127.0.0.1 -c fsync=off"
        self._control("start", "-l", f"{self._folder}/log", "-o", options)

    def crash(self):
        self._control("stop", "--mode=immediate")

    def _control(self, *arguments):
        command = [PG_CTL, "--wait", "--silent", "-D", f"{self._folder}/data", *arguments]
        subprocess.run(command, user=self._user, cwd=self._folder, stdin=subprocess.DEVNULL, check=True)
