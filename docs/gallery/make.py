"""Renders the README's gallery from requests.json."""

import json
from pathlib import Path

import tilebrot

HERE = Path(__file__).parent

with tilebrot.Client() as client:
    for name, request in json.loads((HERE / "requests.json").read_text("utf-8")).items():
        client.render(request, rows=260, columns=400, antialias=4).save(HERE / f"{name}.webp")
