"""A real `tilebrot serve`, as a child process."""

import contextlib
import io
import os
import re
import socket
import subprocess
import sys
import time

import httpx
import numpy as np
import psutil
from PIL import Image
from prometheus_client.parser import text_string_to_metric_families

PATIENCE = 120  # seconds: a loaded machine may have kernels to compile

# With this query, tiles near 0 lie in a Siegel disc, where no point escapes or settles: they take hours.
ENDLESS = "juliaRe=-0.3905408702184&juliaIm=-0.586787907346969&maxIterations=2147483647"


def wait_until(condition, seconds=PATIENCE):
    """Polls until `condition` gives something true, and returns that."""
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, f"still false after {seconds} s"
        time.sleep(0.02)
    return result


def environment(**settings):
    """This process's environment with exactly these settings: `cache_bytes=0` becomes TILEBROT_CACHE_BYTES=0."""
    others = {name: value for name, value in os.environ.items() if not name.upper().startswith("TILEBROT_")}
    return others | {f"TILEBROT_{name.upper()}": str(value) for name, value in settings.items() if value is not None}


class Server:
    """Has `url`, `port`, `process` (a Popen), `client` (an httpx.Client for that URL) and `log`."""

    module = "tilebrot_service"

    def __init__(self, log_path, *arguments, env=None, **settings):
        self._log_path = log_path
        self._arguments = arguments
        self._environment = environment(**{"processes": 1} | settings) | (env or {})
        self.port = settings.get("port", 0)

    def start(self):
        """Returns once it serves. After `stop`, it starts again on the same port."""
        command = [sys.executable, "-m", self.module, "serve", "--port", str(self.port), *self._arguments]
        with self._log_path.open("wb") as log:
            self.process = subprocess.Popen(command, env=self._environment, stdout=log, stderr=log)
        try:
            self.url, port = wait_until(self._announcement).groups()
        except BaseException:
            self.process.kill()
            raise
        self.port = int(port)
        self.client = httpx.Client(base_url=self.url, timeout=PATIENCE, trust_env=False)
        return self

    def _announcement(self):
        assert self.process.poll() is None, f"the server ended:\n{self.log}"
        return re.search(r'Serving on (http://[^\s"]+:(\d+))', self.log)

    def stop(self):
        """Sends SIGTERM, and returns the exit status."""
        self.client.close()
        family = self.descendants()
        self.process.terminate()
        try:
            return self.process.wait(PATIENCE)
        finally:
            self.process.kill()
            for process in family:  # any that a test froze
                with contextlib.suppress(psutil.Error):
                    process.resume()

    def descendants(self):
        return psutil.Process(self.process.pid).children(recursive=True) if self.process.poll() is None else []

    @property
    def log(self):
        return self._log_path.read_text()

    def render(self, region, rows, columns, *, descriptor=None, **fields):
        """The response to a render, whatever its status."""
        descriptor = {"rows": rows, "columns": columns} | (descriptor or {})
        return self.client.post("/v1/render", json={"region": region, "descriptor": descriptor, **fields})

    def array(self, region, rows, columns, **fields):
        """A render that must succeed, as an array."""
        return as_array(self.render(region, rows, columns, format="npy", **fields))

    def send(self, method, target, body=b"", length=None):
        """A socket on which a request has been sent, with its answer unread. Closing it is the client's leaving."""
        connection = socket.create_connection(("127.0.0.1", self.port), PATIENCE)
        head = f"{method} {target} HTTP/1.1\r\nhost: test\r\ncontent-length: {length or len(body)}\r\n\r\n"
        connection.sendall(head.encode() + body)
        return connection

    def metric(self, name, **labels):
        """The sum of the samples of `tilebrot_NAME` that have these labels."""
        families = text_string_to_metric_families(self.client.get("/metrics").text)
        return sum(
            sample.value
            for family in families
            for sample in family.samples
            if sample.name == f"tilebrot_{name}" and labels.items() <= sample.labels.items()
        )


def as_array(response):
    """The numbers of an npy response, or the RGBA pixels of a picture."""
    assert response.status_code == 200, response.text
    if response.headers["content-type"] == "application/x-npy":
        return np.load(io.BytesIO(response.content))
    return np.asarray(Image.open(io.BytesIO(response.content)).convert("RGBA"))
