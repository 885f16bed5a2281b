"""A service for one client: on loopback, behind a key, and gone when the client is, however that ends.

This module imports little, so that a command can start the service first and do its other imports meanwhile.
"""

import os
import secrets
import subprocess
import sys
import threading
import weakref

from tilebrot.errors import Error

LONGEST_SIDE = 2**20  # so that a strip of any poster is one request
READY = "Ready at "  # and the URL: the line that `serve --as-child` prints

_STOP_SECONDS = 10
_SETTINGS = {
    "HOST": "127.0.0.1",
    "PORT": 0,
    "DEADLINE_SECONDS": 10**7,  # nobody else waits for this service
    "MAX_SIDE": LONGEST_SIDE,
    "DRAIN_SECONDS": 1,
    "LOG_LEVEL": "error",
}


class OwnService:
    """It starts at once, and is waited for only by `url`."""

    def __init__(self, devices: str | None = None) -> None:
        self.key = secrets.token_urlsafe()
        settings = {f"TILEBROT_{name}": str(value) for name, value in (_SETTINGS | {"API_KEYS": self.key}).items()}
        environment = {"TILEBROT_PROCESSES": "1", **os.environ, **settings}  # requests are few and large
        environment.pop("TILEBROT_BEARER", None)
        # -P keeps the caller's own modules, such as a secrets.py in the current folder, out of the service.
        command = [sys.executable, "-P", "-m", "tilebrot_service", "serve", "--as-child"]
        self._process = subprocess.Popen(
            [*command, f"--devices={devices}"] if devices else command,
            env=environment,
            stdin=subprocess.PIPE,  # the service stops when this closes
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            errors="replace",
            # Ctrl-C at a prompt or in a notebook ends one render, and not the service.
            process_group=0,
            creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
        )
        self._output = _Output(self._process)
        self._output.start()
        self.stop = weakref.finalize(self, _stop, self._process, self._output)

    @property
    def url(self) -> str:
        self._output.decided.wait()
        if self._output.url is None:
            self.stop()
            cause = "".join(self._output.first_lines).strip().removeprefix("tilebrot: ")
            raise Error(f"the service did not start: {cause}")
        return self._output.url


class _Output(threading.Thread):
    """Finds the URL in what the service prints, and passes on the rest."""

    def __init__(self, process: "subprocess.Popen[str]") -> None:
        super().__init__(daemon=True)
        assert process.stdout
        self._lines = process.stdout
        self.first_lines: list[str] = []  # if it never gets ready, they say why
        self.url: str | None = None
        self.wanted = True
        self.decided = threading.Event()

    def run(self) -> None:
        with self._lines:
            for line in self._lines:
                if not self.wanted:
                    continue
                if self.url:
                    print(line, end="", file=sys.stderr)
                elif READY in line:
                    self.url = line.partition(READY)[2].strip()
                    self.decided.set()
                    print(*self.first_lines, sep="", end="", file=sys.stderr)
                else:
                    self.first_lines.append(line)
        self.decided.set()


def _stop(process: "subprocess.Popen[str]", output: _Output) -> None:
    """It has nobody to drain for, and its children clean up and follow it, so killing it only saves time."""
    assert process.stdin
    output.wanted = False
    process.kill()
    process.wait()
    process.stdin.close()
    output.join(_STOP_SECONDS)  # which lasts until the last of the children has gone
