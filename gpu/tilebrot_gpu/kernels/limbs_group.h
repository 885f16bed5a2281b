// Complex numbers in fixed point for a GPU: one work-group, and limbs that are ints. See limbs_vector.h for their form.
//
// SHARES work-items sum each column, in longs, which needs limbs * base^2 < 2^63. Each splits its sum into three digits
// and adds them to the totals of that limb and the two before, which needs 2 * SHARES * base < 2^31.
#pragma once
#include "wide.h"

#define BLOCK 8
#define LEADER (get_local_id(0) == get_local_size(0) - 1) // which has no column of its own, unless they are many
#define EACH(index, count) for (int index = get_local_id(0); index < (count); index += get_local_size(0))
#define together() barrier(CLK_LOCAL_MEM_FENCE)

typedef int Limb;
typedef struct { local Limb *x, *y; } Register;
typedef struct {
    int count, bits;
    local int *notice;
    local int2 *totals; // from index -2 to `count`
} Limbs;

INLINE Limbs limbs_of(int count, int bits, local int2 *workspace)
{
    return (Limbs){count, bits, (local int *)workspace, workspace + 3};
}

// The work-items must come together again before the next call.
INLINE int from_leader(int value, Limbs limbs)
{
    if (LEADER) *limbs.notice = value;
    together();
    return *limbs.notice;
}

INLINE void start_totals(Register c, bool adding, Limbs limbs)
{
    EACH(k, limbs.count + 1) limbs.totals[k] = adding && k < limbs.count ? (int2)(c.x[k], c.y[k]) : (int2)0;
    together();
}

INLINE void add_to_totals(int k, long2 column, Limbs limbs)
{
    int digit = (1 << limbs.bits) - 1;
    UNROLLED for (int place = 0; place < 3; place++) {
        int2 digits = convert_int2(column >> (place * limbs.bits)) & (place < 2 ? digit : -1);
        atomic_add((local int *)(limbs.totals + k - place), digits.x);
        atomic_add((local int *)(limbs.totals + k - place) + 1, digits.y);
    }
}

INLINE int2 carry_of(int2 total, Limbs limbs) { return (total + (1 << (limbs.bits - 1))) >> limbs.bits; }

// The totals must be complete. What limb 0 would carry is left out, which is right for any value that fits.
INLINE void settle(Register z, Limbs limbs)
{
    EACH(k, limbs.count) {
        int2 total = limbs.totals[k];
        total += carry_of(limbs.totals[k + 1], limbs) - (carry_of(total, limbs) << limbs.bits);
        z.x[k] = total.x;
        z.y[k] = total.y;
    }
    together();
}

INLINE long2 plus_product(long2 column, Register a, int i, Register b, int j)
{
    int ax = a.x[i], ay = a.y[i], bx = b.x[j], by = b.y[j];
    return (long2)(column.x + (long)ax * bx + (long)-ay * by, column.y + (long)ax * by + (long)ay * bx);
}

// One work-item's share of a column of z^2.
KERNEL_BODY void add_square_share(int task, Register z, Limbs limbs)
{
    int share = (uint)task % SHARES, k = (uint)task / SHARES;
    long2 column = 0;
    _Pragma("unroll 4") for (int i = share; 2 * i < k; i += SHARES) column = plus_product(column, z, i, z, k - i);
    column *= 2;
    if (share == SHARES - 1 && k % 2 == 0) column = plus_product(column, z, k / 2, z, k / 2);
    add_to_totals(k, column, limbs);
}

KERNEL_BODY void add_product_share(int task, Register z, Register w, int length, Limbs limbs)
{
    int share = (uint)task % SHARES, k = (uint)task / SHARES;
    long2 column = 0;
    for (int i = share; i < min(k + 1, length); i += SHARES) column = plus_product(column, w, i, z, k - i);
    add_to_totals(k, column, limbs);
}

// The part of a squaring that leaves z as it is, so the leader may look at z meanwhile.
INLINE void begin_square(Register z, Register c, bool adding, Limbs limbs)
{
    start_totals(c, adding, limbs);
    EACH(task, SHARES * limbs.count) add_square_share(task, z, limbs);
}

// The work-items must have come together since it began.
INLINE void end_square(Register z, Register c, bool adding, Limbs limbs) { settle(z, limbs); }

// z = z * w, of which the first `length` limbs count.
INLINE void multiply(Register z, Register w, int length, Limbs limbs)
{
    start_totals(z, false, limbs);
    EACH(task, SHARES * limbs.count) add_product_share(task, z, w, length, limbs);
    together();
    settle(z, limbs);
}

INLINE void add(Register z, Register c, Limbs limbs)
{
    EACH(k, limbs.count + 1) limbs.totals[k] = k < limbs.count ? (int2)(z.x[k] + c.x[k], z.y[k] + c.y[k]) : (int2)0;
    together();
    settle(z, limbs);
}

INLINE void copy_signed(local Limb *to, local const Limb *from, int sign, Limbs limbs)
{
    EACH(k, limbs.count) to[k] = from[k] * sign;
    together();
}

// The first limb that is not 0 outweighs all the rest, so the sign is the true one.
KERNEL_BODY Part leading(local const Limb *number, Limbs limbs)
{
    int first = 0;
    while (first + 4 < limbs.count && !number[first]) first++;
    long high = number[first] * (1L << limbs.bits) + number[first + 1];
    long low = number[first + 2] * (1L << limbs.bits) + number[first + 3];
    int shift = min((int)clz(abs(high)) - 2, 2 * limbs.bits);
    long whole = high * (1L << shift) + (low >> (2 * limbs.bits - shift));
    return part_from(double_from(whole, 0), -(first + 1) * limbs.bits - shift);
}

// As a double, for a number that needs no exponent.
INLINE real1 head_of(local const Limb *number, Limbs limbs)
{
#if PAIRS
    return part_in_units(leading(number, limbs), 0);
#else
    double head = number[4];
    UNROLLED for (int k = 3; k >= 0; k--) head = fma(head, power_of_two(-limbs.bits), (double)number[k]);
    return head;
#endif
}
