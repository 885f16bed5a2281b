import pytest

from tilebrot_gpu.outcomes import KEY_BYTES, LostOutcomesError, OutcomeStore


def write(store, content):
    return store.write(len(content), 100, lambda place: place.__setitem__(slice(None), content))


def test_the_newest_are_found_and_what_was_overwritten_is_never_read():
    store = OutcomeStore(100_000)
    keys = [number.to_bytes(KEY_BYTES) for number in range(12)]
    contents = [bytes([number]) * (9000 + 1000 * number) for number in range(12)]
    places = [write(store, content) for content in contents]
    assert store.find(keys[-1]) is None and store.size <= 100_000
    for key, kept in zip(keys, places, strict=True):
        store.publish(key, kept)
    found = [number for number, key in enumerate(keys) if store.find(key)]
    assert found == list(range(found[0], 12)) and 4 <= len(found) < 12
    assert [store.read(store.find(keys[number])) for number in found] == contents[found[0] :]
    with pytest.raises(LostOutcomesError):
        store.read(places[0])


@pytest.mark.parametrize("size", [0, 1000, 100_000])
def test_what_would_crowd_out_the_others_is_not_kept(size):
    store = OutcomeStore(size)
    assert write(store, bytes(size // 3 + 1)) is None and store.size == 0
