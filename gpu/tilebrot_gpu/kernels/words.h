// Formulas with folds, turns or several steps. formulas/macros.py spells one out as PROGRAM, a list of steps and their
// words. All of that is known when compiling, so only each word's own arithmetic remains.
#pragma once
#include "extended.h"
#include "finish.h"

#if FOLDED

enum { ABSX, ABSY, NEGX, NEGY, POW, STORE, MUL, ROT };

typedef struct {
    int name;
    int number;          // a power's exponent, or how many folds of its step come before a fold
    int degree;          // of the value that it acts on
    float cosine, sine;  // of a turn
    bool last;           // in its step
} Word;

INLINE Word word_of(int name, int number, int degree, float cosine, float sine, bool last)
{
    return (Word){name, number, degree, cosine, sine, last};
}

// These need a variable `phase`, the number of a step. WALK does `DO(word)` for each of that step's words.
#define WORDS_IF_DUE(number, degree, words) if (PHASES == 1 || phase == number) { words }
#define WALK(DO) PROGRAM(WORDS_IF_DUE, DO)
#define DEGREE_IF_DUE(number, degree, words) phase == number ? degree :
#define NOTHING(word)
INLINE int degree_at(int phase) { return PROGRAM(DEGREE_IF_DUE, NOTHING) POWER; }

// A value, and its derivatives by a move of one pixel rightward and upward. Folds mix reflections with rotations, so
// one complex derivative will not do. Both have full precision, since in a stretched view their long parts cancel.
typedef struct { Complex z, right, up; } Jet;

INLINE bool is_fold(Word word) { return word.name == ABSX || word.name == ABSY; }
INLINE bool acts_on_x(Word word) { return word.name == ABSX || word.name == NEGX; }
INLINE Complex turn_of(Word word) { return (Complex){exactly(word.cosine), exactly(word.sine)}; }
INLINE mask every_lane(void) { return (mask)0 == 0; }

INLINE real part_for(Word word, Complex a)
{
    if (acts_on_x(word)) return a.x;
    return a.y;
}

INLINE Complex with_part(Word word, Complex a, real part)
{
    if (acts_on_x(word)) a.x = part;
    else a.y = part;
    return a;
}

INLINE Complex flipped(Word word, Complex a, mask lanes)
{
    return with_part(word, a, either(lanes, negated(part_for(word, a)), part_for(word, a)));
}

INLINE Jet jet_either(mask first, Jet a, Jet b)
{
    return (Jet){
        complex_either(first, a.z, b.z), complex_either(first, a.right, b.right), complex_either(first, a.up, b.up),
    };
}

// What a word makes of z alone.
INLINE Complex value_after(Word word, Complex z, Complex kept)
{
    if (is_fold(word)) return with_part(word, z, absolute(part_for(word, z)));
    if (word.name == NEGX || word.name == NEGY) return flipped(word, z, every_lane());
    if (word.name == POW) return raised(z, word.number);
    if (word.name == MUL) return complex_product(z, kept);
    if (word.name == ROT) return complex_product(z, turn_of(word));
    return z;
}

// What it makes of a derivative of z, given the same derivative of the kept value. A fold flips the `negative` lanes.
INLINE Complex derivative_after(Word word, Complex z, Complex kept, Complex of_z, Complex of_kept, mask negative)
{
    if (is_fold(word)) return flipped(word, of_z, negative);
    if (word.name == MUL) return complex_product_plus(of_z, kept, complex_product(z, of_kept));
    if (word.name != POW) return value_after(word, of_z, kept);
    Complex chained = complex_product(raised(z, word.number - 1), of_z);
    real exponent = exactly(word.number);
    return (Complex){product(exponent, chained.x), product(exponent, chained.y)};
}

INLINE void follow_word(Word word, Jet *jet, Jet *kept, mask negative)
{
    if (word.name == STORE) *kept = *jet;
    jet->right = derivative_after(word, jet->z, kept->z, jet->right, kept->right, negative);
    jet->up = derivative_after(word, jet->z, kept->z, jet->up, kept->up, negative);
    jet->z = value_after(word, jet->z, kept->z);
}

// A word on a sample's own value. The last one adds c, which a power does at no cost.
INLINE void take_word(Word word, Jet *jet, Jet *kept, Complex c)
{
    Complex before = jet->z;
    follow_word(word, jet, kept, below(part_for(word, before), exactly(0)));
    if (word.last && word.name == POW) jet->z = raised_plus(before, word.number, c);
    else if (word.last) jet->z = complex_sum(jet->z, c);
}

// One step of the formula. A Julia set's constant has no derivatives.
INLINE Jet jet_stepped(Jet jet, Jet c, int phase)
{
    Jet kept = jet;
#define TAKE(word) take_word(word, &jet, &kept, c.z);
    WALK(TAKE)
    if (!JULIA) jet.right = complex_sum(jet.right, c.right), jet.up = complex_sum(jet.up, c.up);
    return jet;
}

INLINE Jet jet_scaled(Jet jet, coarse z_by, coarse derivatives_by)
{
    return (Jet){
        complex_scaled(jet.z, z_by), complex_scaled(jet.right, derivatives_by), complex_scaled(jet.up, derivatives_by),
    };
}

// Takes the step that escapes, whose phase may differ from lane to lane, and finishes. Lanes that did not begin within
// the radius have no such step. The derivatives are in units of 2^exponent.
INLINE Finish finish_jet(Jet jet, Jet c, ints phases, ints began_within, floats exponent, global const Grid *grid)
{
    // Every word scales with its input, so the step is taken on a shrunken z: 1e6 to the 16th power overflows a float.
    ints octave = max(octave_of(size_of(complex_rounded(jet.z))), 0) & (began_within ? -1 : (ints)0);
    Jet escaped = jet;
    ints degrees = POWER;
    UNROLLED for (int phase = 0; phase < PHASES; phase++) {
        int degree = degree_at(phase);
        Jet small_c = jet_scaled(c, coarse_powers(-degree * octave), coarse_powers((1 - degree) * octave));
        Jet stepped = jet_stepped(jet_scaled(jet, coarse_powers(-octave), 1), small_c, phase);
        escaped = jet_either(to_mask(began_within & (phases == phase)), stepped, escaped);
        degrees = phases == phase ? degree : degrees;
    }
    floats z_scale = to_floats(degrees * octave), derivative_scale = to_floats((degrees - 1) * octave) + exponent;
    return finish_from(in_floats(complex_rounded(escaped.z)), in_floats(complex_rounded(escaped.right)),
                       in_floats(complex_rounded(escaped.up)), z_scale, derivative_scale, to_floats(degrees), grid);
}

#endif
