import cmath
import math

import pytest

from tests.support.places import F3, KFR, only, par
from tests.support.samples import LOCATION_FILES, sample
from tilebrot_service.locations import read_locations
from tilebrot_service.schemas.limits import Limits
from tilebrot_service.schemas.render import RenderRequest


def test_kalles_fraktaler():
    assert only(sample("seahorse.kfr")).request == {
        "region": {
            "re": "-0.74364388703715870475",
            "im": "0.13182590420531197049",
            "span": "1.6e-12",
            "rotation": 30,
            "mirror": True,
        },
        "descriptor": {"rows": 720, "columns": 1280},
        "maxIterations": 9000,
        "palette": "0000ff,ff8000,1e140a",
        "colorPeriod": 1024,
        "colorOffset": pytest.approx(0.73 / 1024, abs=1e-5),
    }


def test_fraktaler_3():
    assert only(sample("needle.f3.toml")).request == {
        "region": {"re": "-1.999999999999999999999999999999123", "im": "0", "span": "5e-401", "rotation": 12.5},
        "descriptor": {"rows": 600, "columns": 800},
        "maxIterations": 5000,
        "power": 3,
    }


def test_rust_fractal():
    request = only(sample("spiral.toml")).request
    assert request["region"] == {"re": "0.26", "im": "-0.0021", "span": "0.0025", "rotation": -45, "mirror": True}
    assert request["maxIterations"] == 2500


def test_fractint_lists_every_entry():
    elephants, rabbit, newton = read_locations(sample("tour.par"))
    assert (elephants.name, rabbit.name, newton.name) == ("Elephant walk", "Rabbit", "Newton")
    assert elephants.request["region"] == {"re": "0.29", "im": "-0.005", "span": "0.03"}
    assert (elephants.request["maxIterations"], elephants.notes) == (700, [])
    assert [rabbit.request[name] for name in ("juliaRe", "juliaIm", "maxIterations")] == ["-0.123", "0.745", 150]
    assert rabbit.request["region"]["stretch"] == pytest.approx(1.5**0.5)
    assert newton.request is None and "type=newton" in newton.refused


def test_fractint_keeps_every_digit_of_deep_corners():
    zeros = "0" * 300
    region = only(par(f"corners=1.{zeros}1/1.{zeros}5/0.{zeros}1/0.{zeros}4")).request["region"]
    assert region == {"re": f"1.{zeros}3", "im": "2.5e-301", "span": "3e-301"}


def test_xaos():
    request = only(sample("cubic.xpf")).request
    assert request["region"] == {"re": "0.1", "im": "-0.2", "span": "0.5", "rotation": -10, "mirror": True}
    assert [request[name] for name in ("power", "juliaRe", "juliaIm", "maxIterations")] == [3, "0.4", "-0.15", 300]


def test_a_formula_in_xaos_resets_the_view():
    request = only("(view 1 1 1 1)(angle 5)(julia #t)(formula 'mandel)").request
    assert request["region"] == {"re": "-0.75", "im": "0", "span": "2.5", "mirror": True}
    assert "juliaRe" not in request


C, S = math.cos(math.radians(30)), math.sin(math.radians(30))


@pytest.mark.parametrize(
    ("text", "right", "down"),
    [  # Where each program's own pixel loop goes in the plane for a step to the right and for a step down.
        (KFR, 1, 1j),
        (KFR + "ImagPointsUp: 1", 1, -1j),
        (KFR + "RotateAngle: 30", complex(C, S), complex(-S, C)),
        (KFR + "RotateAngle: 30\nImagPointsUp: 1", complex(C, -S), complex(-S, -C)),
        (KFR + "Rotate: 0.523599", complex(C, -S), complex(S, C)),
        (KFR + "Rotate: 0.523599\nRotateAngle: 0", 1, 1j),
        (F3 + "transform.rotate = 30", complex(C, S), complex(S, -C)),
        (F3 + "transform.rotate = 30\ntransform.reflect = true", complex(C, -S), complex(S, C)),
        ('real = "0"\nrotate = 30', complex(C, S), complex(-S, C)),
        ("(initstate)(angle 30)", complex(C, -S), complex(S, C)),
        (par("center-mag=0/0/1/1/30"), complex(C, -S), complex(-S, -C)),
        (par("center-mag=0/0/1/-1/30"), complex(-C, S), complex(-S, -C)),
        (par("corners=-3/3/4/-4/3/-4"), 1j, 1),
        (par("corners=-4/4/3/-3"), 1, 1j),
    ],
)
def test_the_picture_is_turned_and_flipped_as_in_the_original(text, right, down):
    region = only(text).request["region"]
    turn = cmath.rect(1, math.radians(region.get("rotation", 0)))
    assert turn == pytest.approx(right, abs=1e-5)
    assert turn * (1j if region.get("mirror") else -1j) == pytest.approx(down, abs=1e-5)


@pytest.mark.parametrize(
    ("text", "power"),
    [
        (KFR + "Power: 7", 7),
        (KFR + "FractalType: 1\nUseHybridFormula: 1\nHybridFormula: 0/1" + "|0,0,0,0,2,1,0;0,0,0,0,0,0,0;0" * 2, 4),
        (KFR + "UseHybridFormula: 0\nHybridFormula: 0/1|1,1,0,0,3,1,0;0,0,0,0,0,0,0;0", 2),
        (F3 + "[[formula]]\npower = 5\n[[formula]]\npower = 5", 5),
        (F3 + '[[formula]]\nabs_x = true\nopcodes = "sqr store sqr mul add"', 6),
        (F3 + "[[formula]]", 2),
    ],
)
def test_plain_powers_are_found_in_any_spelling(text, power):
    assert only(text).request.get("power", 2) == power


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (KFR + "FractalType: 41", "HPDZ Buffalo"),
        (KFR + "FractalType: 177", "FractalType 177"),
        (KFR + "FractalType: 1\nPower: 6", "FractalType 1 at power 6"),
        (KFR + "SeedI: 0.1", "seed"),
        (KFR + "Power: 17", "power 17"),
        (KFR + "UseHybridFormula: 1\nHybridFormula: 0/1|0,0,0,0,2,1,0;0,0,0,0,3,1,0;0", "hybrid with a sum"),
        (KFR + "UseHybridFormula: 1\nHybridFormula: 0/1|0,0,0,0,2,0.5,0;0,0,0,0,0,0,0;0", "the factor 0.5"),
        (F3 + "[[formula]]\n" * 16 + "[[formula]]\npower = 3", "hybrid of 17 steps"),
        (F3 + '[[formula]]\nopcodes = "sqr add sqr add"', "opcodes"),
        (F3 + '[[formula]]\nopcodes = "absx add"', "degree 1"),
        (F3 + "transform.exponential_map = true", "exponential map"),
        (par("type=formula formulaname=Wave"), r"type=formula \(wave\)"),
        (par("type=formula formulaname=Mandelbar formulafile=mine.frm"), "mandelbar"),
        (par("type=formula formulaname=Mandelbar") + "frm:Mandelbar { z = 0 }", "mandelbar"),
        (par("type=manzpower params=0/0/2.5"), "not a whole number"),
        (par("type=julzpower params=0/0/3/1"), "not a whole number"),
        (par("filename=picture"), "in another file"),
        (par("passes=o"), "orbits"),
        (par("center-mag=0.123 456/0/1"), "a space or a line break before '456/0/1'"),
        (par("center-mag=0/0/1/1e999"), "too far"),
        ('(formula \'user)(usrform "z^2+sin(c)")', "sin"),
        ('(formula \'user)(usrformInit "1")', "starts at 1"),
        (par("params=0/0.1"), "start that is not 0"),
        (par("invert=0.5/0/0"), "invert"),
        (par("3d=yes"), "3D"),
        ("(formula 'barnsley)", "barnsley"),
        ("(formula 'mandel)(plane 1)", "1/mu"),
        ("(formula 'mandel)(perturbation 0 0.1)", "perturbation"),
        (KFR.replace("Im: 0.5\n", ""), "Im is missing"),
        (KFR.replace("Zoom: 2", "Zoom: 0"), "Zoom: must be more than 0"),
        (KFR.replace("Zoom: 2", "Zoom: 1E20000"), "region.span: must be from"),
        (KFR.replace("100", "10,000"), "Iterations: the comma"),
        (F3 + "location.zoom = 3", "not valid TOML.*line 4|end of document"),
        ("Cut { reset corners=-2/2/-1.5/1.", "cut short"),
        (par("corners=0/1/2/2"), "no height"),
        ("(view 1 2 3", "no closing bracket"),
        ("Dear Sir", "no location was found"),
    ],
)
def test_a_refusal_names_its_cause(text, cause):
    with pytest.raises(ValueError, match=cause):
        only(text)


def turn(degrees):
    return cmath.rect(1, math.radians(degrees))


def stretched(offset, factor, degrees):
    along = offset / turn(degrees)
    return complex(along.real * factor, along.imag / factor) * turn(degrees)


KF_STRETCH = KFR + "RotateAngle: 30\nStretchAngle: 50\nStretchAmount: 3\n"
F3_STRETCH = F3 + "[transform]\nrotate = 30\nstretch_angle = 50\nstretch_amount = 300\n"


@pytest.mark.parametrize(
    ("text", "offset"),
    [  # Each program's offset in the plane for a point that lies `right` and `up` of the centre, in half heights.
        (KF_STRETCH, lambda right, up: stretched(turn(30) * complex(right, -up), 8, 50)),
        (
            KF_STRETCH + "ImagPointsUp: 1",
            lambda right, up: stretched(turn(30) * complex(right, -up), 8, 50).conjugate(),
        ),
        (KFR + "Rotate: 0.523599\nRatio: 400", lambda right, up: turn(-30) * complex(0.9 * right, -up)),
        (F3_STRETCH, lambda right, up: turn(30) * stretched(complex(right, up), 8, 50)),
        (F3_STRETCH + "reflect = true", lambda right, up: turn(-30) * stretched(complex(right, -up), 8, 50)),
        (par("center-mag=0/0/1/4/30/45"), lambda right, up: turn(-30) * complex(right / 4 + up, up)),
        (par("center-mag=0/0/-1/-4/30/45"), lambda right, up: -turn(-30) * complex(-right / 4 + up, up)),
        (par("center-mag=0/0/1/1.01"), complex),
        (par("center-mag=0/0/1/1.3333 viewwindows=1/1/no/0/0"), complex),
        (par("corners=-1/1/-1/1 viewwindows=4.2/1/yes/0/0"), complex),
        (par("corners=-4/4/-1/1 viewwindows=1/0.75/no/400/100"), complex),
        (par("corners=-1/1/-1/1"), lambda right, up: complex(0.75 * right, up)),
        (par("corners=-3/3/ -1/1 /-5/-1"), lambda right, up: complex(3 * right + up, up)),
        (par("type=burning-ship center-mag=0/0/1/4/30"), lambda right, up: turn(30) * complex(right / 4, -up)),
    ],
)
def test_the_picture_is_stretched_as_in_the_original(text, offset):
    view = RenderRequest.read(only(text).request).region.view(2, 2)
    for right, up in (1, 0), (0, 1):
        assert complex(*view.offset(right, -up)) == pytest.approx(offset(right, up), abs=1e-5)


def test_a_stretch_past_the_most_gives_way_with_a_note():
    location = only(F3 + "transform.stretch_amount = -1e300")
    assert location.request["region"]["stretch"] == 1 / 2048
    assert "stretch" in location.notes[0]


def test_what_passes_a_services_limits_gives_way_with_a_note():
    text = F3 + "bailout.iterations = 9_000_000_000\nimage.width = 40000\nimage.height = 30000"
    (location,) = read_locations(text.encode(), limits=Limits(max_iterations=10**6, max_side=4000))
    assert location.request["descriptor"] == {"rows": 3000, "columns": 4000}
    assert location.request["maxIterations"] == 10**6
    assert len(location.notes) == 2
    (location,) = read_locations(text.encode(), any_size=True)
    assert location.request["descriptor"] == {"rows": 30000, "columns": 40000}


@pytest.mark.parametrize("name", LOCATION_FILES)
@pytest.mark.parametrize(
    "save",
    [
        lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
        lambda text: text.replace("\n", "\r").encode(),
        lambda text: text.encode("utf-16"),
        lambda text: ("\n" + text.replace("\n", " \n\n")).encode(),
        lambda text: text.upper().encode(),
        lambda text: f"```toml\n{text}\n```".replace(" ", "\N{NO-BREAK SPACE}").encode(),
    ],
)
def test_a_file_reads_the_same_however_it_was_saved(name, save):
    text = "\n".join(sample(name).decode().splitlines())
    assert [each.request for each in read_locations(save(text))] == [
        each.request for each in read_locations(sample(name))
    ]
