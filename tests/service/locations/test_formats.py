import cmath
import math
from decimal import Decimal

import pytest

from tests.support.samples import LOCATION_FILES, sample
from tilebrot_service.locations import read_locations
from tilebrot_service.schemas.limits import Limits

KFR = "Re: 0.25\nIm: 0.5\nZoom: 2\nIterations: 100\n"
F3 = 'location.real = "0.25"\nlocation.imag = "0.5"\nlocation.zoom = "2"\n'


def only(text):
    (location,) = read_locations(text if isinstance(text, bytes) else text.encode())
    return location


def par(settings):
    return f"Entry {{ reset {settings} }}"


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
    assert "stretch (by 1.5" in rabbit.notes[0]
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
        (KFR + "FractalType: 1", "Burning Ship"),
        (KFR + "FractalType: 77", "FractalType 77"),
        (KFR + "SeedI: 0.1", "seed"),
        (KFR + "Power: 17", "power 17"),
        (KFR + "UseHybridFormula: 1\nHybridFormula: 0/1|1,1,0,0,2,1,0;0,0,0,0,0,0,0;0", "hybrid"),
        (KFR + "UseHybridFormula: 1\nHybridFormula: 0/1|0,0,0,0,2,1,0;0,0,0,0,3,1,0;0", "hybrid"),
        (F3 + "[[formula]]\nabs_x = true\nabs_y = true", "Burning Ship"),
        (F3 + "[[formula]]\n[[formula]]\npower = 3", "hybrid of powers 2 and 3"),
        (F3 + '[[formula]]\nopcodes = "rot{45} sqr add"', "rot"),
        (F3 + "transform.exponential_map = true", "exponential map"),
        (par("type=formula formulaname=Wave"), r"type=formula \(wave\)"),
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


@pytest.mark.parametrize(
    "text",
    [
        KFR + "Ratio: 400",
        KFR + "StretchAmount: 0.3",
        F3 + "transform.stretch_amount = 4",
        par("center-mag=0/0/1/1/0/9"),
    ],
)
def test_a_stretched_view_opens_with_a_note(text):
    location = only(text)
    assert Decimal(location.request["region"]["span"]) == 2
    assert "stretch" in location.notes[0]


def test_what_passes_a_services_limits_gives_way_with_a_note():
    text = F3 + "bailout.iterations = 9_000_000_000\nimage.width = 40000\nimage.height = 30000"
    (location,) = read_locations(text.encode(), limits=Limits(max_iterations=10**6, max_side=4000))
    assert location.request["descriptor"] == {"rows": 3000, "columns": 4000}
    assert location.request["maxIterations"] == 10**6
    assert len(location.notes) == 2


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
