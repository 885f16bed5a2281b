import random

import pytest
from gmpy2 import mpq

from tests.support.folds import Fractal, random_words
from tilebrot_gpu.formulas.evaluate import evaluate
from tilebrot_gpu.formulas.program import MANDELBROT, plain_power
from tilebrot_gpu.formulas.text import read_formula, tidy_formula


@pytest.mark.parametrize(
    ("typed", "tidy"),
    [
        (" Burning Ship ", "burning-ship"),
        ("ABSX  absY\tPow , Tricorn", "absx absy pow,tricorn"),
        ("rot{ 22,5 } sqr, rot{-30.0} pow", "rot{22.5} sqr,rot{-30} pow"),
    ],
)
def test_a_formula_may_be_typed_loosely(typed, tidy):
    assert tidy_formula(typed) == tidy


def test_spellings_of_one_formula_are_one_program():
    assert read_formula("sqr, mandelbrot", 2) == MANDELBROT
    assert read_formula("store sqr sqr mul", 2) == plain_power(5)
    assert read_formula("burning-ship, absx absy sqr", 2) == read_formula("burning-ship", 2)


@pytest.mark.parametrize("seed", range(20))
def test_a_step_is_evaluated_as_its_words_say(seed):
    chance = random.Random(seed)
    fractal, z = Fractal(random_words(chance, 1), julia=(0, 0)), complex(chance.uniform(-1, 1), chance.uniform(-1, 1))
    expected = complex(*map(float, fractal.value_after((mpq(z.real), mpq(z.imag)), 1, 200)))
    assert evaluate(fractal.formula.program.steps[0], z) == pytest.approx(expected, rel=1e-12)


def test_each_step_has_its_own_degree():
    assert read_formula("tricorn, store absx absy mul sqr, sqr mul", 5).degrees == (5, 4, 3)


@pytest.mark.parametrize(
    ("typed", "advice"),
    [
        ("absx abzy pow", "'abzy' is neither .* absy"),
        ("burningship", "did you mean burning-ship"),
        ("absx", "degree 1"),
        ("sqr sqr sqr sqr sqr", "degree 32"),
        ("pow,,pow", "empty step"),
        ("rot30 pow", r"rot\{30\}"),
        ("tricorn celtic pow", "commas between"),
        ("pow," * 16 + "pow", "17 steps"),
        ("absx " * 32 + "pow", "33 words"),
    ],
)
def test_a_bad_formula_is_refused_with_its_cause(typed, advice):
    with pytest.raises(ValueError, match=advice):
        read_formula(typed, 2)
