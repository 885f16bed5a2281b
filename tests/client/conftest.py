import signal
import subprocess
import sys

import pytest

from tests.support.relay import Relay
from tests.support.server import environment
from tilebrot_service.cli.main import main


class Commands:
    """Runs `tilebrot` in a folder of its own."""

    def __init__(self, folder, cache_dir, capsys):
        self.folder = folder
        self.started = []
        self._environment = environment(cache_dir=cache_dir)
        self._capsys = capsys

    def start(self, *arguments):
        """As a process, for a test that kills it."""
        process = subprocess.Popen(
            [sys.executable, "-m", "tilebrot_service", *map(str, arguments)],
            env=self._environment,
            stderr=subprocess.PIPE,
            text=True,
        )
        self.started.append(process)
        return process

    def run(self, *arguments, fails=False):
        """In this process, which saves its imports. Gives its messages, and keeps its output as `printed`."""
        with pytest.raises(SystemExit) as ending:
            main([*map(str, arguments)])
        self.printed, complaints = self._capsys.readouterr()
        said = complaints + str(ending.value.code or "")
        assert bool(ending.value.code) == fails, said
        return said

    @property
    def files(self):
        return sorted(path.name for path in self.folder.iterdir())


@pytest.fixture
def tilebrot(tmp_path, cache_dir, capsys, monkeypatch):
    monkeypatch.chdir(tmp_path)
    commands, handler = Commands(tmp_path, cache_dir, capsys), signal.getsignal(signal.SIGTERM)
    yield commands
    signal.signal(signal.SIGTERM, handler)
    for process in commands.started:
        with process:
            process.kill()


@pytest.fixture
def relay(server):
    with Relay(server) as running:
        yield running
