"""A program as the macros that the kernels are compiled with. kernels/words.h reads them."""

from tilebrot_gpu.formulas.program import FOLDS, Program, Step, degree_of


def macros_of(program: Program) -> dict[str, int | str]:
    """A plain power needs only POWER, which for any other program is its highest degree."""
    if program.plain:
        return {"POWER": program.power, "FOLDED": False, "PHASES": 1}
    steps = zip(program.steps, program.degrees, strict=True)
    return {
        "POWER": program.power,
        "FOLDED": True,
        "PHASES": len(program.steps),
        "KEEPS_ANGLES": program.keeps_angles,
        "FOLDS": max(sum(operation.word in FOLDS for operation in step) for step in program.steps),
        "PROGRAM(STEP, DO)": " ".join(
            f"STEP({phase}, {degree}, {_words(step)})" for phase, (step, degree) in enumerate(steps)
        ),
    }


def _words(step: Step) -> str:
    words, folds = [], 0
    for place, operation in enumerate(step, 1):
        number = folds if operation.word in FOLDS else operation.exponent
        folds += operation.word in FOLDS
        factor = f"{operation.factor.real.hex()}f, {operation.factor.imag.hex()}f"
        degree, last = degree_of(step[: place - 1]), int(place == len(step))
        words.append(f"DO(word_of({operation.word.upper()}, {number}, {degree}, {factor}, {last}))")
    return " ".join(words)
