"""POST /v1/minibrots."""

import gmpy2
import pytest
from gmpy2 import mpc, mpq

from tests.support.orbits import newton_step


def search(server, region, **fields):
    return server.client.post("/v1/minibrots", json={"region": region, **fields})


@pytest.mark.parametrize(
    "region", [{"re": "-1.75", "im": "0", "span": "0.1"}, {"cx1": -1.9, "cy1": -0.01, "cx2": -1.5, "cy2": 0.3}]
)
def test_the_antenna_has_period_3(server, region):
    found = search(server, region).json()
    assert found["period"] == 3
    assert (float(found["region"]["re"]), float(found["region"]["im"])) == (-1.7548776662466927, 0)


def test_the_whole_set_is_its_own_minibrot(server):
    response = search(server, {"re": -0.5, "im": 0, "span": 3})
    assert float(response.headers["x-elapsed-ms"]) > 0
    assert response.json() == {"period": 1, "region": {"re": "0", "im": "0", "span": "4"}}


@pytest.mark.parametrize(
    ("power", "region"), [(2, {"re": 0, "im": 1, "span": "1e-300"}), (3, {"re": 0, "im": 1.1, "span": 0.3})]
)
def test_the_answer_is_a_nucleus_to_its_last_digits(server, power, region):
    found = search(server, region, power=power).json()
    re, im, span = (mpq(found["region"][name]) for name in ("re", "im", "span"))
    with gmpy2.context(precision=3000):
        step, size = newton_step(mpc(re, im), found["period"], power)
        assert abs(step) < span / 10**15
        assert 3.9 < span / size < 4.1


def test_the_region_frames_the_minibrot(server):
    found = search(server, {"re": 0, "im": 1, "span": "1e-50"}).json()
    limit = found["period"] * 100
    inside = server.array(found["region"], 33, 33, maxIterations=limit) == limit
    assert inside[16, 16]
    assert inside.mean() == pytest.approx(1.5066 / 16, rel=0.25)  # the whole set's share of its square


def test_a_folded_copy_keeps_the_orientation_and_looks_like_the_whole_set(server):
    region = {"re": "-1.62", "im": "-0.02", "span": "3e-2", "rotation": 40, "mirror": True}
    found = search(server, region, formula="burning-ship").json()
    assert (found["region"]["rotation"], found["region"]["mirror"]) == (40, True)
    assert found["region"]["stretch"] > 1

    def inside_share(region, limit):
        return (server.array(region, 64, 64, formula="burning-ship", maxIterations=limit) == limit).mean()

    whole = inside_share({"re": 0, "im": 0, "span": 4}, 30)
    assert inside_share(found["region"], 30 * found["period"]) == pytest.approx(whole, rel=0.15)


def test_a_descriptor_gives_the_region_its_shape(server):
    region = {"re": "-1.85", "im": "0", "span": "0.1"}
    assert search(server, region).json()["period"] == 5
    assert search(server, region, descriptor={"rows": 100, "columns": 200}).json()["period"] == 3


def test_none_is_a_404(server):
    for response in (
        search(server, {"re": 1, "im": 1, "span": 0.5}),
        search(server, {"re": -1.75, "im": 0, "span": 0.1}, maxPeriod=2),
    ):
        assert (response.status_code, response.headers["content-type"]) == (404, "application/problem+json")


@pytest.mark.parametrize("fields", [{"power": 17}, {"maxPeriod": 0}, {"juliaRe": 0}, {"region": [{"re": 0}]}])
def test_bad_fields_are_refused_by_name(server, fields):
    response = server.client.post("/v1/minibrots", json={"region": {"re": 0, "im": 0, "span": 1}} | fields)
    assert response.status_code == 422
    assert next(iter(fields)) in response.json()["detail"]


def test_an_endless_search_ends_at_the_deadline(start_server):
    server = start_server(deadline_seconds=1)
    response = search(server, {"re": "0.25", "im": 0, "span": "1e-40"}, maxPeriod=2**31 - 1)
    assert response.status_code == 504
    assert "maxPeriod" in response.json()["detail"]
