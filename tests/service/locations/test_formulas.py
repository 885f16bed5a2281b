"""A file's formula, followed as its own program would, against the request's."""

import random
from functools import reduce

import pytest

from tests.support.places import F3, KFR, only, par
from tilebrot_gpu.formulas.text import read_formula

POINTS = [complex(x, y) for x in (-0.9, -0.31, 0.47, 0.8) for y in (-0.83, -0.2, 0.36, 0.7)]


def fold(z, abs_x=1, abs_y=1, neg_x=0, neg_y=0):
    return complex(
        (abs(z.real) if abs_x else z.real) * (-1) ** neg_x, (abs(z.imag) if abs_y else z.imag) * (-1) ** neg_y
    )


def take(step, z):
    kept = z
    for operation in step:
        if operation.word == "store":
            kept = z
        elif operation.word in ("pow", "mul", "rot"):
            z = {"pow": z**operation.exponent, "mul": z * kept, "rot": z * operation.factor}[operation.word]
        else:
            z = fold(z, *(operation.word == word for word in ("absx", "absy", "negx", "negy")))
    return z


def assert_takes(request, functions):
    """From z = c, the request's steps are these in turn."""
    steps = read_formula(request.get("formula", "mandelbrot"), request.get("power", 2)).steps
    for index in range(len(steps) * len(functions)):
        expected = functions[index % len(functions)]
        assert [take(steps[index % len(steps)], z) for z in POINTS] == pytest.approx(list(map(expected, POINTS)))


def in_parts(expression, power):
    """`expression` has U + iV for z^power, and sx and sy for the signs of z's parts."""

    def function(z):
        signs = {"sx": z.real / abs(z.real), "sy": z.imag / abs(z.imag)}
        return complex(*eval(expression, {"U": (z**power).real, "V": (z**power).imag, **signs}))

    return function


KALLES_TYPES = {
    2: {1: "U, sx*sy*V", 2: "abs(U), abs(V)", 4: "U, -V", 5: "abs(U), -V", 6: "U, -sx*V", 7: "U, -sy*V"}
    | {8: "abs(U), -sx*V", 9: "abs(U), -sy*V"},
    3: {1: "sx*U, sy*V", 3: "abs(U), V", 4: "-U, V", 10: "sx*U, -abs(V)", 11: "sx*U, V", 12: "U, sy*V"}
    | {13: "U, abs(V)"},
    4: {15: "U, sy*V", 16: "U, sx*V", 17: "U, -sx*V", 18: "abs(U), sy*V", 19: "abs(U), sx*V", 20: "abs(U), -sx*V"}
    | {21: "U, abs(V)", 22: "abs(U), -V", 23: "U, -sx*sy*abs(V)", 24: "U, sx*sy*abs(V)", 25: "abs(U), -sx*sy*abs(V)"}
    | {26: "abs(U), sx*sy*abs(V)", 34: "U, sx*abs(V)", 35: "U, -sy*abs(V)", 36: "U, sy*abs(V)"}
    | {37: "abs(U), sx*abs(V)", 38: "abs(U), -sy*abs(V)", 39: "abs(U), sy*abs(V)"},
    5: {4: "U, -V", 27: "sx*U, V", 28: "sx*U, -V", 29: "abs(U), -V", 30: "sx*U, -abs(V)"},
}
MOTHBROTS = {33: (2, 2), 40: (3, 3)} | dict(enumerate(((m, n - m) for n in range(2, 7) for m in range(1, n)), 54))


def test_kalles_fraktalers_types():
    for power, types in KALLES_TYPES.items():
        for kind, expression in types.items():
            assert_takes(only(f"{KFR}FractalType: {kind}\nPower: {power}").request, [in_parts(expression, power)])
    for kind, (m, n) in MOTHBROTS.items():
        assert_takes(only(f"{KFR}FractalType: {kind}").request, [lambda z, m=m, n=n: z**m * fold(z) ** n])
    assert_takes(only(f"{KFR}FractalType: 51").request, [lambda z: z**2 * fold(z**2)])
    assert_takes(only(f"{KFR}FractalType: 2\nRotate: 0").request, [in_parts("abs(U), -abs(V)", 2)])


def random_line(chance, power):
    """Its text in a HybridFormula, and its function."""
    switches, sign = [chance.randrange(2) for _ in range(4)], chance.choice([1, 1, -1])
    plain = chance.randrange(power) if chance.random() < 0.3 and power != 5 else 0
    first = ",".join(map(str, [*switches, power - plain, sign, 0]))
    second = f"0,0,0,0,{plain},1,0;2" if plain else "0,0,0,0,0,0,0;0"
    return f"{first};{second}", lambda z: sign * fold(z, *switches) ** (power - plain) * z**plain


def random_hybrid(chance):
    stanzas, functions = [], []
    for _ in range(chance.randint(1, 4)):
        powers, repeats = chance.choice([[2], [3], [2, 1], [1, 4], [2, 3], [2, 2]]), chance.randint(1, 3)
        texts, lines = zip(*(random_line(chance, power) for power in powers), strict=True)
        stanzas.append("|".join([str(repeats), *texts]))
        functions += [lambda z, lines=lines: reduce(lambda z, line: line(z), lines, z)] * repeats
    return f"{KFR}UseHybridFormula: 1\nHybridFormula: 0/{'/'.join(stanzas)}", functions[1:] + functions[:1]


@pytest.mark.parametrize("seed", range(4))
def test_kalles_fraktalers_hybrids(seed):
    chance = random.Random(seed)
    for text, functions in (random_hybrid(chance) for _ in range(10)):
        assert_takes(only(text).request, functions)


def test_a_lead_in_opens_only_if_the_loop_would_take_its_steps_too():
    def hybrid(start, *powers):
        stanzas = "".join(f"/1|0,0,0,0,{power},1,0;0,0,0,0,0,0,0;0" for power in powers)
        return only(f"{KFR}UseHybridFormula: 1\nHybridFormula: {start}{stanzas}").request

    assert_takes(hybrid(1, 5, 2, 3), [lambda z: z**2, lambda z: z**3])
    assert_takes(hybrid(2, 5, 3, 2, 3), [lambda z: z**3, lambda z: z**2])
    with pytest.raises(ValueError, match="steps before its loop"):
        hybrid(2, 2, 3, 2)


def test_fraktaler_3s_first_block_comes_last():
    blocks = ["abs_y = true\nneg_x = true\npower = 5", "power = 3", 'opcodes = "absx sqr mul negy add"', "power = 7"]
    request = only(F3 + "".join(f"[[formula]]\n{block}\n" for block in blocks)).request
    assert_takes(
        request,
        [
            lambda z: z**3,
            lambda z: (fold(z, abs_y=0) ** 2 * z).conjugate(),
            lambda z: z**7,
            lambda z: fold(z, abs_x=0, neg_x=1) ** 5,
        ],
    )


@pytest.mark.parametrize(
    ("text", "formula", "power"),
    [
        (F3 + '[[formula]]\nopcodes = "absx absy store sqr mul add"', "burning-ship", 3),
        (
            F3 + '[[formula]]\nopcodes = "sqr add"\n[[formula]]\nopcodes = "sqr rot{-1} add"',
            "pow rot{-1},mandelbrot",
            2,
        ),
        ("(formula 'mbar)", "tricorn", 2),
        ("(formula 'user)", "burning-ship", 2),
        ('(formula \'user)(usrform "POWI(RABS(Z) + I*RABS(IM(Z)); 3) + C")(usrformInit "")', "burning-ship", 3),
        ('(formula \'user)(usrform "z^7+c")', None, 7),
        (par("type=burning-ship params=0/0/5"), "burning-ship", 5),
        (par("type=formula formulafile=MandelbrotDerivatives.frm formulaname=Mandelbar"), "tricorn", 2),
        (par("type=mandel4"), None, 4),
        (par("type=julia4"), None, 4),
        (par("type=manzpower params=0/0/6/0"), None, 6),
        (par("type=julzpower params=0.2/0.8/3"), None, 3),
    ],
)
def test_a_formula_gets_its_name(text, formula, power):
    request = only(text).request
    assert (request.get("formula"), request.get("power", 2)) == (formula, power)


def test_the_ship_of_iterated_dynamics_is_the_mirror_image_of_ours():
    region = only(par("type=formula formulaname=Burning_Ship center-mag=-1.75/0.03/20")).request["region"]
    assert region == {"re": "-1.75", "im": "-0.03", "span": "0.1", "mirror": True}


def exported(server, **fields):
    body = {"region": {"re": 0, "im": 0, "span": 4}, "descriptor": {"rows": 9, "columns": 16}, "maxIterations": 50}
    return server.client.post("/v1/locations/kfr", json=body | fields)


def test_an_exported_formula_reads_back(server):
    chance = random.Random(0)
    requests = [only(random_hybrid(chance)[0]).request for _ in range(10)]
    requests += [only(f"{KFR}FractalType: {kind}").request for kind in (1, 10, 26, 51, 61)]
    requests += [{"formula": formula, "power": 3} for formula in ("tricorn", "heart", "sqr rot{-1.5}, absy pow")]
    for request in requests:
        formula, power = request.get("formula", "mandelbrot"), request.get("power", 2)
        functions = [lambda z, step=step: take(step, z) for step in read_formula(formula, power).steps]
        assert_takes(only(exported(server, formula=formula, power=power).text).request, functions)
    assert "FractalType: 1\r\nPower: 4\r\n" in exported(server, formula="burning-ship", power=4).text


@pytest.mark.parametrize("mirror", [{}, {"mirror": True}])
def test_an_exported_place_reads_back(server, mirror):
    region = {"re": "-0.75" + "1" * 99, "im": "1e-120", "span": "3.2e-110", "rotation": 30, "stretch": 5} | mirror
    fields = {"region": region | {"stretchAngle": 70}, "palette": "102030,ff8000", "colorPeriod": 64}
    fields |= {"colorOffset": 0.25, "shading": "relief", "lightAngle": 30, "shadingStrength": 0.5}
    fields |= {"insideValue": "0000ff", "descriptor": {"rows": 9, "columns": 16}, "maxIterations": 50}
    assert only(exported(server, **fields).text).request == fields


def test_an_export_settles_auto_and_refuses_what_the_format_cannot_hold(server):
    limit = server.render({"re": 0, "im": 0, "span": 4}, 9, 16).headers["x-max-iterations"]
    assert only(exported(server, maxIterations="auto", colorPeriod="fit").text).request["maxIterations"] == int(limit)
    assert "Julia" in exported(server, juliaRe=0, juliaIm=1).json()["detail"]
    assert "multiply" in exported(server, formula="sqr absx mul").json()["detail"]
