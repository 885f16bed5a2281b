"""The built-in palettes. Each is a few key colours, joined by a closed curve through Oklab."""

from functools import cache
from typing import NamedTuple

import numpy as np

from tilebrot_service.palettes.oklab import from_oklab, to_oklab

SAMPLES = 256
DEFAULT_PALETTE = "dusk"


class Builtin(NamedTuple):
    description: str
    keys: str
    color_blind_safe: bool = False


# The whole set is seen against the second to fifth keys, so each palette is darkest near its second and brightens
# towards the boundary. Links and pictures store these names, so add palettes rather than changing them.
BUILTIN = {
    "dusk": Builtin(
        "Night blue through teal and cream to amber and plum",
        "2a1245 0b1038 123a78 2f8fb8 b5e6e0 fff3cf fbb847 d9582b 86204f",
    ),
    "ember": Builtin("Coals, flame and white heat", "2b0a12 14060c 5c1016 c4381a f7941e ffe9a8 f2b04a b8431f 651424"),
    "glacier": Builtin(
        "Deep water and ice", "0d2148 06122b 124272 3585b5 9ad3ea f6fcff a4cbea 4f84bd 21467f", color_blind_safe=True
    ),
    "aurora": Builtin(
        "Green and violet on a polar sky", "22124d 080d26 0a4350 14a07c 8cf0a0 e8ffe0 7cc8ec 7a6ae0 6a259c"
    ),
    "orchid": Builtin("Purple, rose and peach", "1d1650 170a2e 4a1670 a82c92 f277a0 ffe3d0 d9aef0 8672d8 41389a"),
    "moss": Builtin("Forest greens, straw and bark", "24200f 0b1a12 17452b 4b8a3a b4cf62 f7f3c6 d6ac5c 96602c 52331a"),
    "lagoon": Builtin("Turquoise, sand and coral", "1c2a4a 04222f 06566a 14a3a3 8fe3cf fff4d9 ffb48a ec6562 84355e"),
    "copper": Builtin("Polished metal and verdigris", "12302f 17110e 4f2616 a85a2e e8a56b fdebd0 9fd4bd 46998a 1f5a56"),
    "spectrum": Builtin("Every hue", "7a2ea8 33268f 1f62d0 14aec4 4fd27a e6e44c ffa530 f0503f c42a80"),
    "paper": Builtin(
        "Ink on cream, for print",
        "e9dcc0 fbf6e9 e6e2d6 9aa7b4 465a7a 1b2340 4d4450 97806c c9b393",
        color_blind_safe=True,
    ),
    "beacon": Builtin(
        "Blue against gold", "1a1c2c 071538 16408c 4a86dc b4d2fa fffbe6 f5cf4a b5861c 5a4318", color_blind_safe=True
    ),
    "harvest": Builtin(
        "Indigo against orange",
        "3a1d14 130e24 2f2a70 6a66bd bdb9ea fdf3e6 fcb765 d9741a 853c0e",
        color_blind_safe=True,
    ),
    "silver": Builtin("Greys", "282828 101010 3a3a3a 7d7d7d c4c4c4 fafafa cdcdcd 939393 585858", color_blind_safe=True),
}


@cache
def builtin_colors(name: str) -> bytes:
    keys = to_oklab(np.frombuffer(bytes.fromhex(BUILTIN[name].keys), np.uint8).reshape(-1, 3))
    # Padding the spectrum with zeros gives the smoothest closed curve through the keys: it has no kinks, which the
    # eye would see as bands.
    curve = np.fft.irfft(np.fft.rfft(keys, axis=0), SAMPLES, axis=0) * SAMPLES / len(keys)
    return from_oklab(curve).tobytes()
