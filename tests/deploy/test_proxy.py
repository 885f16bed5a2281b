"""The shipped HAProxy configuration before two real replicas."""

import itertools
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.deploy import work
from tests.deploy.proxy import free_port, missing_programs, proxy_for
from tests.support.server import wait_until

pytestmark = pytest.mark.skipif(bool(missing_programs()), reason=f"not installed: {missing_programs()}")

HOSTS = ("127.0.0.2", "127.0.0.3")
RENDER = {"region": work.BUSY, "descriptor": {"rows": 24, "columns": 24}, "maxIterations": 3000, "format": "npy"}
CLAIMS = {"x-forwarded-proto": "https", "x-forwarded-host": "maps.example", "x-forwarded-prefix": "/fractal"}


def tiles_served(replicas):
    return [replica.metric("cache_hits_total") + replica.metric("cache_misses_total") for replica in replicas]


def spread(proxy, replicas, paths):
    """How many of the tiles each replica was asked for."""
    before = tiles_served(replicas)
    for path in paths:
        proxy.get(path)
    return [now - then for now, then in zip(tiles_served(replicas), before, strict=True)]


def row_of_tiles(y):
    return [work.counts_path((6, x, y)) for x in range(24)]


@pytest.fixture(scope="module")
def replicas(start_module_server):
    port = free_port()
    return [start_module_server(host=host, port=port) for host in HOSTS]


@pytest.fixture(scope="module")
def proxy(replicas):
    with proxy_for(HOSTS, replicas[0].port) as client:
        wait_until(lambda: all(spread(client, replicas, row_of_tiles(0))))
        yield client


def test_each_tile_keeps_to_one_replica(proxy, replicas):
    assert all(spread(proxy, replicas, row_of_tiles(30)))
    assert {proxy.get(path).headers["x-cache"] for path in reversed(row_of_tiles(30))} == {"hit"}


def test_a_neighbourhood_keeps_to_one_replica(proxy, replicas):
    spreads = {
        tuple(spread(proxy, replicas, [f"{path}&near=place-{place}" for path in row_of_tiles(1)[:6]]))
        for place in range(16)
    }
    assert spreads == {(6, 0), (0, 6)}


def test_a_request_line_of_64_kib_passes(proxy):
    path = work.counts_path((0, 0, 0))
    longest = path.replace("/0/0/0", f"/0/{'0' * 15_000}/{'0' * 15_000}") + "&near=" + "n" * 30
    response = proxy.get(longest.ljust(65_000, "&"), headers={"cookie": "c" * 8000})
    assert response.content == proxy.get(path).content


def test_a_large_upload_passes(proxy):
    rows = [bytes([row % 256]) * 1000 for row in range(1000)]
    query = "rows=1000&columns=1000&dataType=uint8&border=1&borderMode=replicate"
    headers = {"content-type": "application/octet-stream"}
    response = proxy.post(f"/v1/borders?{query}", content=b"".join(rows), headers=headers)
    assert response.content == b"".join([rows[1], *rows[1:-1], rows[-2]])


def pyramid_link(client, headers):
    return client.post("/v1/pyramids", json={"region": work.BUSY}, headers=headers).json()["tilejson"]


def test_a_client_cannot_forge_links(proxy):
    assert pyramid_link(proxy, CLAIMS | {"forwarded": "host=maps.example"}).startswith(str(proxy.base_url.join("/v1/")))


def test_a_trusted_proxy_in_front_sets_the_links(replicas):
    with proxy_for(HOSTS, replicas[0].port, PROXY_TRUSTED="192.0.2.0/24 127.0.0.0/8") as client:
        wait_until(lambda: client.get("/health").is_success)
        assert pyramid_link(client, CLAIMS).startswith("https://maps.example/fractal/v1/")


def statuses(client, count, address):
    return [client.get("/v1/formulas", headers={"x-forwarded-for": address}).status_code for _ in range(count)]


def test_a_client_past_its_rate_gets_429_and_cannot_pass_for_another(replicas):
    with proxy_for(HOSTS, replicas[0].port, PROXY_CLIENT_RATE="1") as client:
        wait_until(lambda: client.get("/health").is_success)
        assert statuses(client, 10, "192.0.2.1") == [200] * 10  # ten seconds' worth may come at once
        assert 429 in statuses(client, 10, "192.0.2.2")
        refusal = wait_until(lambda: (answer := client.get("/v1/formulas")).status_code == 429 and answer)
        assert client.get("/health").is_success
    assert (refusal.json()["status"], refusal.headers["content-type"]) == (429, "application/problem+json")
    assert int(refusal.headers["retry-after"]) > 0
    assert refusal.headers["access-control-allow-origin"] == "*"


def test_a_trusted_proxy_in_front_says_who_the_client_is(replicas):
    with proxy_for(HOSTS, replicas[0].port, PROXY_CLIENT_RATE="1", PROXY_TRUSTED="127.0.0.0/8") as client:
        wait_until(lambda: client.get("/health").is_success)
        assert 429 in statuses(client, 20, "2001:db8::1")
        assert 429 in statuses(client, 10, "192.0.2.1, 2001:db8::2")
        assert statuses(client, 10, "192.0.2.1") == statuses(client, 10, "192.0.2.2") == [200] * 10


def test_a_client_may_have_only_so_many_requests_in_progress(replicas):
    with proxy_for(HOSTS, replicas[0].port, PROXY_CLIENT_REQUESTS="1", PROXY_CLIENT_RATE="") as client:
        wait_until(lambda: client.get("/health").is_success)
        assert statuses(client, 20, "") == [200] * 20
        with work.abandoned(client.base_url, work.LARGEST):
            wait_until(lambda: any(replica.metric("renders_in_progress") for replica in replicas))
            assert statuses(client, 1, "") == [429]
        wait_until(lambda: statuses(client, 1, "") == [200])
    wait_until(lambda: all(map(work.is_idle, replicas)))


def test_a_request_keeps_its_id(proxy):
    assert proxy.get("/health", headers={"x-request-id": "mine"}).headers["x-request-id"] == "mine"
    assert len({proxy.get("/health").headers["x-request-id"] for _ in range(3)}) == 3


def test_with_no_replica_the_answer_is_a_problem_document():
    with proxy_for(HOSTS, free_port()) as client:
        response = client.get("/health")
    assert response.status_code == response.json()["status"] == 503
    assert response.headers["content-type"] == "application/problem+json"
    assert int(response.headers["retry-after"]) > 0


def test_a_clients_leaving_reaches_the_worker(proxy, replicas):
    left = sum(replica.metric("requests_total", route="/v1/render", status="499") for replica in replicas)
    with work.abandoned(proxy.base_url, work.LARGEST):
        [busy] = wait_until(lambda: [replica for replica in replicas if replica.metric("renders_in_progress")])
        work.wait_for_launch(busy)
    wait_until(lambda: work.is_idle(busy))
    assert sum(replica.metric("requests_total", route="/v1/render", status="499") for replica in replicas) == left + 1


def test_killing_a_replica_under_load_fails_no_request(proxy, replicas):
    victim, survivor = replicas
    tiles = {path: survivor.client.get(path).content for path in row_of_tiles(28)}
    picture = survivor.client.post("/v1/render", json=RENDER).content
    outcomes, finished = [], threading.Event()

    def load(start):
        for path in itertools.islice(itertools.cycle(tiles), start, 100_000):
            outcomes.append(proxy.get(path, headers={"cache-control": "no-cache"}).content == tiles[path])
            outcomes.append(proxy.post("/v1/render", json=RENDER).content == picture)
            if finished.is_set():
                return

    with ThreadPoolExecutor(8) as threads:
        clients = [threads.submit(load, start) for start in range(0, 24, 3)]
        try:
            before = tiles_served([victim])[0]
            wait_until(lambda: tiles_served([victim])[0] > before + 20)
            victim.process.kill()
            enough = len(outcomes) + 200
            wait_until(lambda: len(outcomes) > enough or any(client.done() for client in clients))
        finally:
            finished.set()
    for client in clients:
        client.result()
    assert all(outcomes)

    victim.stop()
    victim.start()
    wait_until(lambda: all(spread(proxy, replicas, tiles)))
