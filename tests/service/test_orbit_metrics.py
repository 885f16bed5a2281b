import random


def test_orbits_are_counted_as_made_and_then_as_reused(server):
    names = "orbits_made_total", "orbit_steps_total", "orbits_reused_total"
    place = {
        "re": f"0.25{random.SystemRandom().getrandbits(60):040d}",
        "im": "0",
        "span": "1e-50",
    }  # the cache outlasts runs
    request = {"descriptor": {"rows": 8, "columns": 8}, "value": "count", "format": "raw", "maxIterations": 700}
    server.client.post("/v1/render", json=request | {"region": place | {"im": "2"}}).raise_for_status()
    before = [server.metric(name) for name in names]
    for _ in range(3):
        server.client.post("/v1/render", json=request | {"region": place}).raise_for_status()
    made, steps, reused = (server.metric(name) - earlier for name, earlier in zip(names, before, strict=True))
    assert (made, reused) == (1, 2)
    assert steps >= 700
    assert server.metric("orbit_seconds_total") > 0
