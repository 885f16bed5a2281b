"""Signed links, on a service with keys."""

import pytest

from tests.service.pyramids.pictures import SHALLOW
from tests.support.server import as_array

# The id `home` as the key `first` signs it. Such a link must open in every later release.
STORED = "/v1/pyramids/public/x7a_EXKPYY63eloaLiZHPsNA/xyz/home/0/0/0.png"


@pytest.fixture(scope="module")
def keyed(start_module_server):
    return start_module_server(api_keys="first,second")


def links_of(server, key="first", **fields):
    body = {"region": SHALLOW, "maxIterations": 100, "public": True} | fields
    links = server.client.post("/v1/pyramids", json=body, headers={"authorization": f"Bearer {key}"}).json()
    return {name: link.removeprefix(server.url).format(z=1, x=0, y=1) for name, link in links.items()}


def test_public_links_need_no_key_and_lead_only_to_public_links(keyed):
    links, ordinary = links_of(keyed), links_of(keyed, public=False)
    tile = keyed.client.get(ordinary["xyz"], headers={"authorization": "Bearer second"})
    base = keyed.client.get(links["iiif"]).json()["id"]
    followed = [
        keyed.client.get(links["tilejson"]).json()["tiles"][0].format(z=1, x=0, y=1),
        keyed.client.get(base).headers["location"],
        f"{base}/full/64,/0/default.jpg",
        links["dzi"].replace(".dzi", "_files/9/0_1.png"),
    ]
    for url in (*links.values(), *followed):
        answer = keyed.client.get(url)
        assert (answer.status_code, answer.headers["cache-control"]) == (200, "public, max-age=86400")
    assert {keyed.client.get(url).status_code for url in ordinary.values()} == {401}

    again = keyed.client.get(links["xyz"], headers={"cache-control": "no-cache"})
    assert (again.content, again.headers["x-cache"]) == (tile.content, "hit")
    private = keyed.client.get(ordinary["xyz"], headers={"authorization": "Bearer second"})
    assert private.headers["cache-control"].startswith("private")


def test_any_change_to_the_signature_or_the_id_gets_401(keyed):
    link = links_of(keyed)["xyz"]
    signature, _, id = link.split("/")[4:7]
    for part in signature, id:
        for place, character in enumerate(part):
            altered = part[:place] + ("B" if character == "A" else "A") + part[place + 1 :]
            assert keyed.client.get(link.replace(part, altered)).status_code == 401
    for altered in "", signature[:-1], signature + "=", "\N{SNOWMAN}":
        assert keyed.client.get(link.replace(signature, altered)).status_code == 401
    assert keyed.client.get(link.replace(id, "home")).status_code == 401


def test_a_signature_opens_nothing_else(keyed):
    root = links_of(keyed)["xyz"].partition("/xyz/")[0]
    for path in (
        "",
        "/",
        "/v1/devices",
        "/%2e%2e/%2e%2e/%2e%2e/devices",
        "/xyz/home.json",
        "/iiif/home",
        "/dzi/home.dzi",
    ):
        assert keyed.client.get(root + path).status_code == 401
    assert keyed.client.post(links_of(keyed)["tilejson"]).status_code == 401
    assert keyed.client.post("/v1/pyramids", json={"region": SHALLOW, "public": True}).status_code == 401


def test_a_public_picture_has_at_most_1024_pixels_a_side(keyed):
    information = keyed.client.get(links_of(keyed, region={"re": 9, "im": 9, "span": 1})["iiif"]).json()
    assert information["maxWidth"] == information["maxHeight"] == 1024
    assert as_array(keyed.client.get(f"{information['id']}/full/max/0/default.png")).shape == (1024, 1024, 4)
    assert keyed.client.get(f"{information['id']}/full/1025,1/0/default.png").status_code == 400


def test_a_link_lasts_as_long_as_the_key_that_made_it(keyed, start_server):
    later = start_server(api_keys="third,first")
    assert later.client.get(links_of(keyed, "first")["tilejson"]).status_code == 200
    assert later.client.get(links_of(keyed, "second")["tilejson"]).status_code == 401
    assert later.client.get(STORED).status_code == 200


def test_a_service_with_no_keys_gives_ordinary_links(server):
    assert links_of(server) == links_of(server, public=False)
