import pytest

from tests.support.samples import PALETTE_FILES, sample
from tilebrot_service.palettes import hex_colors
from tilebrot_service.palettes.files import read_palettes

DAY = ["000040", "ff8000", "141e28"]


def colors(data):
    (palette,) = read_palettes(data)
    return hex_colors(palette.colors)


def segment(blend, model, first="0 0 0", last="1 1 1"):
    return f"GIMP Gradient\n1\n0 0.4 1 {first} 1 {last} 1 {blend} {model}".encode()


def test_lists_of_colors():
    assert colors(sample("day.map")) == colors(sample("day.gpl")) == DAY
    assert colors(sample("seahorse.kfr")) == ["0000ff", "ff8000", "1e140a"]


def test_a_map_keeps_the_low_byte_of_each_number():
    assert colors(b"0 700 4\n256 0 388\n") == ["00bc04", "000084"]


def test_each_entry_of_a_par_file_that_spells_out_its_colours():
    text = b"A { colors=@a.map }\nB { reset colors=00z<253>\\\n  z00Z00 }\nDamaged { colors=0 }"
    [(name, palette)] = read_palettes(text)
    assert (name, hex_colors(palette)[0], hex_colors(palette)[-2:]) == ("B", "0000ff", ["ff0000", "8e0000"])


def test_a_map_ends_after_256_lines_and_a_long_palette_is_thinned():
    lines = "".join(f"{number // 256} {number % 256} 0\n" for number in range(2048)).encode()
    assert colors(lines) == [f"00{number:02x}00" for number in range(256)]
    assert colors(b"GIMP Palette\n" + lines) == [f"{number:04x}00" for number in range(0, 2048, 2)]


def test_a_gimp_gradient_honours_middles_and_hues():
    ramps = colors(sample("ramps.ggr"))
    assert len(ramps) == 256
    assert [ramps[index] for index in (0, 51, 153, 204, 255)] == ["000000", "800000", "ff0000", "00ff00", "0000ff"]


@pytest.mark.parametrize(
    ("blend", "share"),
    [(0, 0.25), (1, 0.2**0.756471), (2, 0.146447), (3, 0.661438), (4, 0.031754), (5, 0)],
)
def test_gimps_blends_half_way_to_the_middle(blend, share):
    assert int(colors(segment(blend, 0))[51][:2], 16) == round(255 * share)


@pytest.mark.parametrize(("model", "third"), [(1, "00ff00"), (2, "0000ff")])
def test_equal_hues_go_round_the_whole_circle(model, third):
    assert colors(segment(0, model, "1 0 0", "1 0 0"))[68] == third


def test_ultra_fractal_gradients_wrap_round():
    pair, green = read_palettes(sample("pair.ugr"))
    assert (pair.name, green.name) == ("Red and blue", "Green")
    assert hex_colors(pair.colors)[::64] == ["800080", "ff0000", "800080", "0000ff"]
    assert hex_colors(green.colors) == ["00ff00"] * 256


@pytest.mark.parametrize("name", PALETTE_FILES)
@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_reads_the_same_however_it_was_saved(name, encoding):
    saved = "\r\n\r\n".join(["", *sample(name).decode().upper().splitlines()]).encode(encoding)
    assert [each.colors for each in read_palettes(saved)] == [each.colors for each in read_palettes(sample(name))]


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"1 2 3\n4 5\n", "line 2"),
        (b"GIMP Palette\n1 2 300\n", "from 0 to 255"),
        (sample("tour.par"), "no entry spells out"),
        (b"Cut { colors=00z0 }", "'Cut': colors: '0'"),
        (b"GIMP Palette\nName: Empty\n", "no colours"),
        (b"Colors: 1,2,3,4,", "4 numbers"),
        (sample("ramps.ggr").replace(b"\n2\n", b"\n3\n"), "3 segments are promised, but 2 follow"),
        (segment(9, 0), "line 3: GIMP has no blend 9"),
        (sample("pair.ugr")[:-6], "'Green'.*cut short"),
        (sample("cubic.xpf"), "not a palette file"),
    ],
)
def test_a_refusal_names_its_cause(data, cause):
    with pytest.raises(ValueError, match=cause):
        list(read_palettes(data))


def test_the_route(server):
    assert server.client.post("/v1/palettes", content=sample("day.gpl")).json() == {
        "palettes": [{"name": "Day", "colors": DAY}]
    }
    assert server.client.post("/v1/palettes", content=b"Dear Sir").status_code == 422
