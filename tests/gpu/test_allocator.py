import random

from tilebrot_gpu.worker.allocator import ALIGNMENT, Allocator


def test_stretches_never_overlap_and_all_come_back_as_one():
    dice, space, held = random.Random(3), Allocator(4096, 4096 + 64 * ALIGNMENT), {}
    for _ in range(3000):
        if held and dice.random() < 0.45:
            start = dice.choice(list(held))
            space.give_back(start, held.pop(start))
        elif (start := space.take(size := dice.randint(1, 9 * ALIGNMENT))) is not None:
            assert start % ALIGNMENT == 0
            assert 4096 <= start <= 4096 + space.size - size
            assert all(start + size <= other or other + length <= start for other, length in held.items())
            held[start] = size
    for start, size in held.items():
        space.give_back(start, size)
    assert space.take(space.size) == 4096
