import random

import pytest

from tests.support.samples import check_readers, every_sample
from tilebrot_service.locations import read_locations
from tilebrot_service.text_files import MOST_ENTRIES, MOST_TEXT_BYTES

SPLINTERS = [b"", b"0", b"-", b"/", b"e999999", b"e-99999", b"9" * 5000, b"\n", b"{", b"}", b"(", b'"', b"\\", b"\xff"]


@pytest.mark.parametrize("number", range(len(every_sample())))
def test_a_damaged_file_gives_a_result_or_a_clear_error(number):
    whole, chance = every_sample()[number], random.Random(number)
    for _ in range(150):
        start = chance.randrange(len(whole))
        check_readers(whole[:start] + chance.choice(SPLINTERS) + whole[start + chance.choice([0, 1, 5, len(whole)]) :])


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b" " * (MOST_TEXT_BYTES + 1), "may have"),
        (b"a { reset }\n" * (MOST_ENTRIES + 1), "entries; split it"),
        (b"real = 0\n" + b"a." * 50_000 + b"a = 1", "too many parts"),
        (b"real = " + b"[" * 50_000, "nested too deeply"),
    ],
    ids=["bytes", "entries", "key", "nesting"],
)
def test_a_file_past_a_limit_is_refused(data, cause):
    with pytest.raises(ValueError, match=cause):
        list(read_locations(data))
