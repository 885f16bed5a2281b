"""Firefox from PATH, driven by the WebDriver BiDi that it has built in."""

import contextlib
import itertools
import json
import shutil
import subprocess
from urllib.parse import parse_qsl, urlencode

from websockets.sync.client import connect

from tests.support.server import PATIENCE, wait_until
from tests.viewer.browser import Linked

FIREFOX = shutil.which("firefox-esr") or shutil.which("firefox")


@contextlib.contextmanager
def firefox(profile):
    command = [FIREFOX, "--headless", "--no-remote", "--profile", profile, "--remote-debugging-port", "0"]
    announcement = profile / "WebDriverBiDiServer.json"
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        try:
            address = json.loads(wait_until(lambda: announcement.exists() and announcement.read_text()))
            with connect(f"ws://127.0.0.1:{address['ws_port']}/session", proxy=None, max_size=None) as socket:
                yield Window(socket)
        finally:
            process.terminate()


class Window(Linked):
    width, height = 600, 400

    def __init__(self, socket):
        self._socket = socket
        self._ids = itertools.count()
        self.errors = []
        self._send("session.new", capabilities={})
        self._send("session.subscribe", events=["log.entryAdded"])
        self._context = self._send("browsingContext.getTree")["contexts"][0]["context"]
        viewport = {"width": self.width, "height": self.height}
        self._send("browsingContext.setViewport", context=self._context, viewport=viewport)

    def _send(self, method, **params):
        self._socket.send(json.dumps({"id": next(self._ids), "method": method, "params": params}))
        while (message := json.loads(self._socket.recv(PATIENCE)))["type"] == "event":
            if message["params"]["level"] == "error":
                self.errors.append(message["params"]["text"])
        assert message["type"] == "success", message
        return message["result"]

    def evaluate(self, expression):
        answer = self._send(
            "script.evaluate", expression=expression, target={"context": self._context}, awaitPromise=True
        )
        assert answer["type"] == "success", answer
        return answer["result"].get("value")

    def open(self, url, **fields):
        self._send("browsingContext.navigate", context=self._context, url="about:blank", wait="complete")
        self._send(
            "browsingContext.navigate", context=self._context, url=f"{url}/#{urlencode(fields)}", wait="complete"
        )
        return self.settle()

    def settle(self):
        wait_until(lambda: self.evaluate("document.getElementById('map').ariaBusy") == "false")
        return self

    @property
    def link(self):
        return dict(parse_qsl(self.evaluate("location.hash.slice(1)")))

    def act(self, *sources):
        """Performs the actions of some input sources side by side, and waits for the view that they lead to."""
        before = self.link
        actions = [
            source | {"id": f"{source['type']}-{source.get('parameters')}-{at}"} for at, source in enumerate(sources)
        ]
        self._send("input.performActions", context=self._context, actions=actions)
        wait_until(lambda: self.link != before)
        self.settle()
