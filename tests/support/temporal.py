"""A real Temporal server on loopback, with ports and a folder of its own, for tests and benchmarks."""

import asyncio
import shutil
import subprocess
import tempfile
from pathlib import Path

from support.api import until
from support.heat import free_port


class Temporal:
    def __enter__(self):
        if not shutil.which("temporal"):
            raise RuntimeError("`temporal` is not on PATH. It is conda-forge's temporalio-cli.")
        self.folder, self.process = Path(tempfile.mkdtemp(prefix="trueup-temporal-")), None
        self.port = free_port()
        self.address = f"127.0.0.1:{self.port}"
        try:
            self.start()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        self.stop()
        shutil.rmtree(self.folder)

    def start(self):
        """With all that it held when it stopped."""
        command = ["temporal", "server", "start-dev", "--headless", "--ip", "127.0.0.1", "--port", str(self.port)]
        command += ["--db-filename", "temporal.db", "--sqlite-pragma", "journal_mode=WAL"]
        with (log := self.folder / "log").open("w") as out:
            self.process = subprocess.Popen(command, cwd=self.folder, stdout=out, stderr=out)
        until(lambda: f":{self.port}" in log.read_text() or self.process.poll() is not None)
        assert self.process.poll() is None, log.read_text()

    def stop(self):
        if self.process:
            self.process.kill()
            self.process.wait()

    def _ask(self, question):
        from temporalio.client import Client

        async def ask():
            return await question(await Client.connect(self.address))

        return asyncio.run(ask())

    def status(self, workflow):
        return self._ask(lambda client: client.get_workflow_handle(workflow).describe()).status.name

    def told(self, workflow):
        """The bytes of its history and of its pending activities, in which a payload stands as it was sent."""

        async def fetch(client):
            handle = client.get_workflow_handle(workflow)
            parts = [*(await handle.fetch_history()).events, (await handle.describe()).raw_description]
            return b"".join(part.SerializeToString() for part in parts)

        return self._ask(fetch)
