// Iterates one point in high precision, by interpreting its formula. See deep/tracer.py.
#include "skip.h"
#include "trace_course.h"
#if VECTOR_LIMBS
#include "limbs_vector.h"
#define LIMB_FUNCTION KERNEL_BODY
#define LEADER_FUNCTION INLINE
#else
#include "limbs_group.h"
#define LIMB_FUNCTION INLINE // since it has barriers
#define LEADER_FUNCTION KERNEL_BODY
#endif

#define TURN_LIMBS 8

// The program is a ring of steps. Each runs from a BEGIN, whose operand is its degree, to an ADD, whose operand is
// where the next begins.
INLINE global const Instruction *next_step(global const Instruction *program, global const Instruction *instruction)
{
    while (instruction->code != ADD) instruction++;
    return program + instruction->operand;
}

// Stores a value, with the derivatives before its step if they are wanted.
INLINE void give(Part x, Part y, const Watch *watch, const Rules *rules, global void *values,
                 global Derivatives *trail)
{
    int index = watch->course.count;
    if (rules->keeps_trail) keep_derivatives(watch, trail + index);
    if (rules->width) {
        global Part *row = (global Part *)values + index * rules->width;
        row[0] = x;
        row[1] = y;
        for (int fold = 2; fold < rules->width; fold++) row[fold] = part_from(0, 0);
    } else {
        int octave = max(max(x.exponent, y.exponent) - 1, TINIEST), unit = abs(octave) < WIDEST ? 0 : octave;
        ((global Point *)values)[index] = (Point){{part_in_units(x, unit), part_in_units(y, unit)}, octave, 0};
    }
}

INLINE Register register_at(local Limb *memory, int number, const Rules *rules)
{
    int stride = BLOCK + rules->limbs;
    local Limb *x = memory + 2 * number * stride + BLOCK;
    return (Register){x, x + stride};
}

// z = z^2, plus c if `adding`.
LIMB_FUNCTION void square(Register z, Register c, bool adding, Limbs limbs)
{
    begin_square(z, c, adding, limbs);
    together();
    end_square(z, c, adding, limbs);
}

// One step of any formula, from the instruction after its BEGIN. The arguments of its folds go to `folds`.
// Returns where the next step begins.
INLINE int interpret(global const Instruction *instruction, local Limb *memory, global Part *folds, Limbs limbs,
                     const Rules *rules)
{
    Register z = register_at(memory, 0, rules), c = register_at(memory, CONSTANT, rules);
    for (; instruction->code != ADD; instruction++) {
        int code = instruction->code, operand = instruction->operand;
        Register w = register_at(memory, operand, rules);
        if (code == SQUARE) {
            bool last = instruction[1].code == ADD; // then it adds c on the way
            square(z, c, last, limbs);
            if (last) return instruction[1].operand;
        } else if (code == COPY) {
            copy_signed(w.x, z.x, 1, limbs);
            copy_signed(w.y, z.y, 1, limbs);
        } else if (code == MULTIPLY || code == TURN) {
            EACH(k, code == TURN ? TURN_LIMBS : 0) w.x[k] = instruction->limbs[0][k], w.y[k] = instruction->limbs[1][k];
            together();
            multiply(z, w, code == TURN ? TURN_LIMBS : limbs.count, limbs);
        } else {
            local Limb *part = operand ? z.y : z.x;
            Part argument = leading(part, limbs);
            if (code == FOLD_PART && LEADER) *folds++ = argument;
            together();
            copy_signed(part, part, code == NEGATE || as_long(argument.mantissa) < 0 ? -1 : 1, limbs);
        }
    }
    add(z, c, limbs);
    return instruction->operand;
}

// The limbs for so many bits. One is the integer part, and the last lacks what the columns past it would carry.
INLINE int limbs_for(int bits, const Rules *rules)
{
    return min(((int)(bits * (1.0f / rules->limb_bits)) + 2) / BLOCK * BLOCK + BLOCK, rules->limbs);
}

// Takes note of z. Returns the limbs for its step, or 0 if the stretch ends here.
KERNEL_BODY int look_at(Register z, int degree, Limbs limbs, Value *value, Watch *watch, const Rules *rules,
                        global void *values, global Derivatives *trail)
{
    Part x = leading(z.x, limbs), y = leading(z.y, limbs);
    *value = value_of(x, y, watch, rules);
    int wanted = watch->course.wanted = bits_needed(*value, rules);
    if (wanted > rules->precision || value->size * rules->power >= rules->limb_bits - SPARE_BITS) return 0;
    give(x, y, watch, rules, values, trail);
    return ends_at(*value, degree, watch, rules) ? 0 : limbs_for(wanted, rules);
}

// Limbs that go out of use are cleared, ready for when they come back.
INLINE Limbs resized(Register z, Limbs limbs, int count)
{
    EACH(k, limbs.count - count) z.x[count + k] = z.y[count + k] = 0;
    limbs.count = count;
    return limbs;
}

KERNEL_BODY void derive(const Value *value, global const Instruction *step, global const Part *folds, Watch *watch,
                        const Rules *rules)
{
    if (rules->plain) derive_power(*value, watch, rules);
    else derive_step(*value, step, folds, watch, rules);
}

#include "trace_squares.h"

INLINE void trace_steps(const Rules *rules, global const Instruction *program, Watch *watch, global void *values,
                        global Derivatives *trail, local Limb *memory, Limbs limbs)
{
    Register z = register_at(memory, 0, rules);
    global const Instruction *step = program + rules->first_instruction;
    bool squares = rules->plain && rules->power == 2 && !rules->keeps_trail;
    for (int index = 0, effort = 0; index < rules->count && effort < rules->effort; index++) {
        global Part *folds = (global Part *)values + index * rules->width + 2;
        Value value;
        int count = LEADER ? look_at(z, step->operand, limbs, &value, watch, rules, values, trail) : 0;
        count = from_leader(count, limbs);
        if (count == 0) break;
        limbs = resized(z, limbs, count);
        effort += limbs.count * limbs.count;
        global const Instruction *following = program + interpret(step + 1, memory, folds, limbs, rules);
        if (LEADER) derive(&value, step, folds, watch, rules);
        step = following;
        if (squares) {
            int most = min(min(rules->count - index - 1, LONGEST_COAST), rules->effort / 8 / (count * count));
            global Point *next = (global Point *)values + index + 1;
            int steps = coast(z, register_at(memory, CONSTANT, rules), limbs, most, watch, rules, next);
            index += steps, effort += steps * count * count;
        }
    }
}

// `numbers` holds the limbs of z and then those of c. It stops before a value that is too large, or needs more bits.
LIMB_FUNCTION void trace_body(Rules rules, global const Instruction *program, global long *numbers,
                              global Derivatives *derivatives, global Course *course, global void *values,
                              global Derivatives *trail, local Limb *memory, local int2 *workspace)
{
    EACH(k, 2 * REGISTERS * (BLOCK + rules.limbs)) memory[k] = 0;
    together();
    Register z = register_at(memory, 0, &rules), c = register_at(memory, CONSTANT, &rules);
    EACH(k, rules.limbs) {
        z.x[k] = numbers[k], z.y[k] = numbers[rules.limbs + k];
        c.x[k] = numbers[2 * rules.limbs + k], c.y[k] = numbers[3 * rules.limbs + k];
    }
    together();
    Limbs limbs = limbs_of(rules.limbs, rules.limb_bits, workspace);
    Watch watch = watch_from(derivatives, course);
    trace_steps(&rules, program, &watch, values, trail, memory, limbs);
    together();
    EACH(k, rules.limbs) numbers[k] = z.x[k], numbers[rules.limbs + k] = z.y[k];
    if (LEADER) keep_watch(&watch, derivatives, course);
}

kernel void trace(global const Rules *rules, global const Instruction *program, global long *numbers,
                  global Derivatives *derivatives, global Course *course, global Part *values,
                  global Derivatives *trail, local long8 *memory, local long8 *workspace)
{
    trace_body(*rules, program, numbers, derivatives, course, values, trail, (local Limb *)memory,
               (local int2 *)workspace);
}

KERNEL_BODY void follow_body(Rules rules, global const Instruction *program, global const Part *given, Watch *watch,
                             global void *values, global Derivatives *trail)
{
    global const Instruction *step = program + rules.first_instruction;
    for (int index = 0; index < rules.count; index++, step = next_step(program, step)) {
        global const Part *row = given + index * max(rules.width, 2);
        Value value = value_of(row[0], row[1], watch, &rules);
        watch->course.wanted = bits_needed(value, &rules);
        if (watch->course.wanted > rules.precision) break;
        give(row[0], row[1], watch, &rules, values, trail);
        for (int fold = 2; fold < rules.width; fold++) ((global Part *)values)[index * rules.width + fold] = row[fold];
        if (ends_at(value, step->operand, watch, &rules)) break;
        derive(&value, step, row + 2, watch, &rules);
    }
}

// The same for values that the host has worked out, since they are too large or too long for limbs.
kernel void follow(global const Rules *rules, global const Instruction *program, global const Part *given,
                   global Derivatives *derivatives, global Course *course, global Part *values,
                   global Derivatives *trail)
{
    Watch watch = watch_from(derivatives, course);
    follow_body(*rules, program, given, &watch, values, trail);
    keep_watch(&watch, derivatives, course);
}
