// Complex numbers in fixed point for a CPU: one work-item, and limbs that are whole numbers held in doubles.
//
// Limb k counts base^-k, so limb 0 is the integer part. Limbs are signed, and may pass base / 2 by a little, so no
// carry ever runs along a number. Column k of a product is the sum of a[i] * b[k - i]; those past the last limb are
// left out. Eight columns are summed at a time, exactly, in two doubles each. That needs limbs * base <= 2^51.
#pragma once
#include "wide.h"

#define ROUNDER 0x1.8p52 // a sum with this has no fraction
#define BLOCK 8          // limbs come in multiples of this, behind as many zeros
#define LONG_NUMBER 40   // limbs
#define LEADER true
#define EACH(index, count) for (int index = 0; index < (count); index++)
#define together()

typedef double Limb;
typedef struct { local Limb *x, *y; } Register;
typedef struct {
    int count, bits;
    double base, step; // the second is 1 / base
    local Limb *sums;  // room for x + y
} Limbs;

INLINE Limbs limbs_of(int count, int bits, local int2 *workspace)
{
    return (Limbs){count, bits, power_of_two(bits), power_of_two(-bits), (local Limb *)workspace};
}

INLINE int from_leader(int value, Limbs limbs) { return value; }

// `high` is ROUNDER * base plus a multiple of the base, and `low` is what that multiple lacks.
typedef struct { double8 high, low; } Columns;

INLINE Columns no_columns(Limbs limbs) { return (Columns){ROUNDER * limbs.base, 0}; }

INLINE Columns plus_product(Columns columns, double8 a, double8 b)
{
    double8 high = fma(a, b, columns.high);
    return (Columns){high, columns.low + fma(a, b, columns.high - high)};
}

// What a block of limbs hands on to the block before it, in lane 0.
typedef struct { double8 high, carry; } Carries;

INLINE double8 from_next_lane(double8 lanes, double8 next_block)
{
    return (double8)(lanes.s1234, lanes.s567, next_block.s0);
}

// Stores the limbs of `high * base + low`. Blocks must come last first.
INLINE Carries settle(double8 high, double8 low, Carries later, local Limb *to, Limbs limbs)
{
    double8 column = low + from_next_lane(high, later.high), carry = fma(column, limbs.step, ROUNDER) - ROUNDER;
    *(local double8 *)to = fma(carry, -limbs.base, column) + from_next_lane(carry, later.carry);
    return (Carries){high, carry};
}

// A lone work-item has nothing to do meanwhile.
INLINE void begin_square(Register z, Register c, bool adding, Limbs limbs) {}

// It takes the squares of x, y and x + y, and by symmetry half the pairs of each. With `long_numbers`, x + y is
// stored first, which delays the start but saves additions.
INLINE void square_by_blocks(Register z, Register c, bool adding, Limbs limbs, const bool long_numbers)
{
    for (int first = 0; long_numbers && first < limbs.count; first += BLOCK)
        *(local double8 *)(limbs.sums + first) = vload8(0, z.x + first) + vload8(0, z.y + first);
    Carries x_carries = {0, 0}, y_carries = {0, 0};
    for (int first = limbs.count - BLOCK; first >= 0; first -= BLOCK) {
        Columns xx = no_columns(limbs), yy = xx, both = xx;
#define TAKE(i, weight)                                                                               \
    {                                                                                                 \
        double8 x = vload8(0, z.x + first - (i)) * weight, y = vload8(0, z.y + first - (i)) * weight; \
        xx = plus_product(xx, z.x[i], x);                                                             \
        yy = plus_product(yy, z.y[i], y);                                                             \
        both = plus_product(both, long_numbers ? limbs.sums[i] : z.x[i] + z.y[i], x + y);             \
    }
        int middle = first / 2;
        _Pragma("unroll 1") for (long four = 0; four < middle; four += 4)
            UNROLLED for (long i = 0; i < 4; i++) TAKE(four + i, 1)
        TAKE(middle, (double8)(0.5, 1, 1, 1, 1, 1, 1, 1))
        TAKE(middle + 1, (double8)(0, 0, 0.5, 1, 1, 1, 1, 1))
        TAKE(middle + 2, (double8)(0, 0, 0, 0, 0.5, 1, 1, 1))
        TAKE(middle + 3, (double8)(0, 0, 0, 0, 0, 0, 0.5, 1))
#undef TAKE
        double8 x_high = xx.high - yy.high, y_high = (both.high - xx.high) - (yy.high - ROUNDER * limbs.base);
        double8 x_low = fma(xx.low - yy.low, 2, adding ? vload8(0, c.x + first) : 0);
        double8 y_low = fma(both.low - xx.low - yy.low, 2, adding ? vload8(0, c.y + first) : 0);
        x_carries = settle(x_high * (2 * limbs.step), x_low, x_carries, z.x + first, limbs);
        y_carries = settle(y_high * (2 * limbs.step), y_low, y_carries, z.y + first, limbs);
    }
}

INLINE void end_square(Register z, Register c, bool adding, Limbs limbs)
{
    if (limbs.count < LONG_NUMBER) square_by_blocks(z, c, adding, limbs, false);
    else square_by_blocks(z, c, adding, limbs, true);
}

// z = z * w, where w is another register, of which the first `length` limbs count.
INLINE void multiply(Register z, Register w, int length, Limbs limbs)
{
    Carries x_carries = {0, 0}, y_carries = {0, 0};
    for (int first = limbs.count - BLOCK; first >= 0; first -= BLOCK) {
        Columns xx = no_columns(limbs), yy = xx, xy = xx, yx = xx;
        for (int i = 0; i < min(first + BLOCK, length); i++) {
            double8 x = vload8(0, z.x + first - i), y = vload8(0, z.y + first - i);
            xx = plus_product(xx, w.x[i], x);
            yy = plus_product(yy, w.y[i], y);
            xy = plus_product(xy, w.x[i], y);
            yx = plus_product(yx, w.y[i], x);
        }
        double8 y_high = (xy.high - ROUNDER * limbs.base) + (yx.high - ROUNDER * limbs.base);
        x_carries = settle((xx.high - yy.high) * limbs.step, xx.low - yy.low, x_carries, z.x + first, limbs);
        y_carries = settle(y_high * limbs.step, xy.low + yx.low, y_carries, z.y + first, limbs);
    }
}

INLINE void add(Register z, Register c, Limbs limbs)
{
    Carries x_carries = {0, 0}, y_carries = {0, 0};
    for (int first = limbs.count - BLOCK; first >= 0; first -= BLOCK) {
        x_carries = settle(0, vload8(0, z.x + first) + vload8(0, c.x + first), x_carries, z.x + first, limbs);
        y_carries = settle(0, vload8(0, z.y + first) + vload8(0, c.y + first), y_carries, z.y + first, limbs);
    }
}

INLINE void copy_signed(local Limb *to, local const Limb *from, int sign, Limbs limbs)
{
    for (int first = 0; first < limbs.count; first += BLOCK)
        *(local double8 *)(to + first) = vload8(0, from + first) * sign;
}

INLINE double head_of(local const Limb *limb, Limbs limbs)
{
    return fma(fma(fma(limb[3], limbs.step, limb[2]), limbs.step, limb[1]), limbs.step, limb[0]);
}

// The first limb that is not 0 outweighs all the rest, so the sign is the true one.
INLINE Part leading(local const Limb *number, Limbs limbs)
{
    int first = 0;
    while (true) {
        double head = head_of(number + first, limbs);
        if (fabs(head) > limbs.step / 2 || first + 4 >= limbs.count)
            return part_from(as_long(head), -first * limbs.bits);
        first++;
    }
}
