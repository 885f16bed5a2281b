// Types that are LANES wide: explicit vectors on CPUs, plain scalars (LANES == 1) on GPUs.
// A comparison gives a mask, and `mask ? a : b` chooses lane by lane at either width.
#pragma once

#define GLUE_EXPANDED(a, b) a##b
#define GLUE(a, b) GLUE_EXPANDED(a, b)
#define INLINE static inline __attribute__((always_inline))
#define UNROLLED _Pragma("unroll")

// For the body of a kernel. PoCL compiles whatever stands in the kernel itself three times over.
#if ON_CPU
#define KERNEL_BODY static __attribute__((noinline))
#else
#define KERNEL_BODY INLINE
#endif

#if LANES == 1
#define WIDE(name) name
#define load_lanes(from) (*(from))
#define store_lanes(value, to) (*(to) = (value))
#else
#define WIDE(name) GLUE(name, LANES)
#define load_lanes(from) WIDE(vload)(0, from)
#define store_lanes(value, to) WIDE(vstore)(value, 0, to)
#endif

typedef WIDE(float) floats;
typedef WIDE(int) ints;
typedef WIDE(uint) uints;
#define to_floats WIDE(convert_float)
#define to_ints WIDE(convert_int)
#define bits_of_floats WIDE(as_int)
#define floats_of_bits WIDE(as_float)

constant int LANE_NUMBERS[16] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
#define lane_numbers() load_lanes(LANE_NUMBERS)
#define lane_of(type, vector, lane) (((const type *)&(vector))[lane])

// Lanes are folded by halves, which compilers turn into fewer instructions than `any` or a loop.
#define FOLD_1(join, a) (a)
#define FOLD_2(join, a) join((a).x, (a).y)
#define FOLD_4(join, a) FOLD_2(join, join((a).lo, (a).hi))
#define FOLD_8(join, a) FOLD_4(join, join((a).lo, (a).hi))
#define FOLD_16(join, a) FOLD_8(join, join((a).lo, (a).hi))
#define FOLD GLUE(FOLD_, LANES)
#define OR(a, b) ((a) | (b))
#define PLUS(a, b) ((a) + (b))

// Sets of up to 32 lanes, as the bits of a uint.
#define lowest_bits(count) (0xFFFFFFFFu >> (32 - (count)))
#define highest_lane(bits) (31 - (int)clz(bits))
#define highest_bit(bits) (1u << highest_lane(bits))

// For positive, normal x, to 1e-7 plus the result's own rounding. CPU drivers' own log2 is several times slower.
INLINE floats quick_log2(floats x)
{
    ints exponent = (bits_of_floats(x) - as_int(M_SQRT1_2_F)) >> 23;
    floats mantissa = floats_of_bits(bits_of_floats(x) - (exponent << 23));
    floats t = (mantissa - 1) / (mantissa + 1), square = t * t;
    floats series = ((square * (1.0f / 7) + 0.2f) * square + 1.0f / 3) * square + 1;
    return to_floats(exponent) + 2 * M_LOG2E_F * t * series;
}
