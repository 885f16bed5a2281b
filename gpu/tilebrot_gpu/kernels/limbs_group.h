// Complex numbers in fixed point for a GPU: one work-group, and limbs that are ints. See limbs_vector.h for their form.
//
// Columns are summed in longs, which needs limbs * base^2 < 2^63. Each function ends with all the work-items together.
#pragma once
#include "wide.h"

#define BLOCK 8
#define LEADER (get_local_id(0) == 0)
#define EACH(index, count) for (int index = get_local_id(0); index < (count); index += get_local_size(0))
#define together() barrier(CLK_LOCAL_MEM_FENCE)
#define MOST_SHARES 4

typedef int Limb;
typedef struct { local Limb *x, *y; } Register;
typedef struct {
    int count, bits;
    local long *notice;
    local long2 *columns; // as many as there are limbs or work-items, whichever is more
} Limbs;

INLINE Limbs limbs_of(int count, int bits, local long *workspace)
{
    return (Limbs){count, bits, workspace, (local long2 *)workspace + 1};
}

// The work-items must come together again before the next call.
INLINE int from_leader(int value, Limbs limbs)
{
    if (LEADER) *limbs.notice = value;
    together();
    return *limbs.notice;
}

// The work-items that share each column.
INLINE int shares_of(Limbs limbs) { return clamp((int)get_local_size(0) / limbs.count, 1, MOST_SHARES); }
INLINE long2 carry_of(long2 column, Limbs limbs) { return (column + (1L << (limbs.bits - 1))) >> limbs.bits; }
INLINE long2 rest_of(long2 column, Limbs limbs) { return column - (carry_of(column, limbs) << limbs.bits); }

// Each limb works out for itself what the next three columns carry into it.
INLINE void settle(Register z, int shares, Limbs limbs)
{
    together();
    EACH(k, limbs.count) {
        long2 columns[4];
        UNROLLED for (int next = 0; next < 4; next++) {
            columns[next] = 0;
            for (int share = 0; share < shares && k + next < limbs.count; share++)
                columns[next] += limbs.columns[share * limbs.count + k + next];
        }
        UNROLLED for (int round = 3; round > 0; round--)
            UNROLLED for (int next = 0; next < round; next++)
                columns[next] = rest_of(columns[next], limbs) + carry_of(columns[next + 1], limbs);
        z.x[k] = columns[0].x;
        z.y[k] = columns[0].y;
    }
    together();
}

INLINE long2 limb_product(Register a, int i, Register b, int j)
{
    int ax = a.x[i], ay = a.y[i], bx = b.x[j], by = b.y[j];
    return (long2)((long)ax * bx + (long)-ay * by, (long)ax * by + (long)ay * bx);
}

// z = z^2, plus c if `adding`.
INLINE void square(Register z, Register c, bool adding, Limbs limbs)
{
    int shares = shares_of(limbs);
    EACH(task, shares * limbs.count) {
        int share = task / limbs.count, k = task - share * limbs.count;
        long2 column = 0;
        for (int i = share; 2 * i < k; i += shares) column += limb_product(z, i, z, k - i);
        column *= 2;
        if (share == 0 && k % 2 == 0) column += limb_product(z, k / 2, z, k / 2);
        if (share == 0 && adding) column += (long2)(c.x[k], c.y[k]);
        limbs.columns[task] = column;
    }
    settle(z, shares, limbs);
}

// z = z * w, of which the first `length` limbs count.
INLINE void multiply(Register z, Register w, int length, Limbs limbs)
{
    int shares = shares_of(limbs);
    EACH(task, shares * limbs.count) {
        int share = task / limbs.count, k = task - share * limbs.count;
        long2 column = 0;
        for (int i = share; i < min(k + 1, length); i += shares) column += limb_product(w, i, z, k - i);
        limbs.columns[task] = column;
    }
    settle(z, shares, limbs);
}

INLINE void add(Register z, Register c, Limbs limbs)
{
    EACH(k, limbs.count) limbs.columns[k] = (long2)(z.x[k] + c.x[k], z.y[k] + c.y[k]);
    settle(z, 1, limbs);
}

INLINE void copy_signed(local Limb *to, local const Limb *from, int sign, Limbs limbs)
{
    EACH(k, limbs.count) to[k] = from[k] * sign;
    together();
}

// The first limb that is not 0 outweighs all the rest, so the sign is the true one.
INLINE Part leading(local const Limb *number, Limbs limbs)
{
    int first = 0;
    while (first + 4 < limbs.count && !number[first]) first++;
    long high = number[first] * (1L << limbs.bits) + number[first + 1];
    long low = number[first + 2] * (1L << limbs.bits) + number[first + 3];
    int shift = min((int)clz(abs(high)) - 2, 2 * limbs.bits);
    long whole = high * (1L << shift) + (low >> (2 * limbs.bits - shift));
    return part_from(double_from(whole, 0), -(first + 1) * limbs.bits - shift);
}
