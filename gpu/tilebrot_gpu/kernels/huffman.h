// A prefix code for deflate's literals and lengths, made by a work-group from counts of them.
//
// Huffman's own method is serial. Here each symbol gets a share of the code space instead: its count times a scale,
// rounded down to a power of two. Many scales are tried at once, and the largest whose shares fit is kept.
#pragma once
#include "lanes.h"

#define SYMBOLS 286
#define CODE_SPACE (1 << LONGEST_CODE)
#define SCALES 64

// Shares a loop out among the DEFLATE_GROUP work-items of a group.
#define EACH_IN_GROUP(each, count) for (uint each = member; each < (count); each += DEFLATE_GROUP)
#if DEFLATE_GROUP == 1
#define IN_GROUP private
#define wait_for_group()
#define add_in_group(total, amount) (*(total) += (amount))
#else
#define IN_GROUP local
#define wait_for_group() barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE)
#define add_in_group(total, amount) atomic_add(total, amount)
#endif

// What a group does between two barriers. PoCL miscompiles loops that stand in one function with barriers.
#define PHASE static __attribute__((noinline))

// Some bits of the stream, the first of them lowest, and how many they are.
typedef uint Code;
#define code_of(bits, length) ((bits) << 8 | (length))
#define bits_of(code) ((code) >> 8)
#define length_of(code) ((code) & 255)

typedef struct {
    uint counts[SYMBOLS], total;
    float scales[SCALES];
    uint needed[SCALES]; // of the code space, at each scale
    uint best;           // of the scales
    uint shares[SYMBOLS];
    Code codes[SYMBOLS];
} Huffman;

// The first scale always fits, since it leaves room for every share to be raised to 1.
INLINE float scale_of(uint trial, uint total) { return (CODE_SPACE - SYMBOLS - 1) * (1 + trial / 48.0f) / total; }

INLINE uint share_of(uint count, float scale)
{
    float share = min(max(count * scale, 1.0f), CODE_SPACE / 2.0f);
    return (uint)as_float(as_uint(share) & 0x7F800000);
}

INLINE uint code_length(uint share) { return LONGEST_CODE - highest_lane(share); }

// Deflate sends a code's highest bit first.
INLINE uint reversed(uint bits, uint length)
{
    bits = (bits & 0x5555) << 1 | (bits >> 1 & 0x5555);
    bits = (bits & 0x3333) << 2 | (bits >> 2 & 0x3333);
    bits = (bits & 0x0F0F) << 4 | (bits >> 4 & 0x0F0F);
    return ((bits & 0xFF) << 8 | bits >> 8) >> (16 - length);
}

// The five phases that follow lead from `counts` to `codes`. Every symbol gets a code, so a sample's counts will do.
PHASE void sum_counts(IN_GROUP Huffman *huffman, uint member)
{
    EACH_IN_GROUP(symbol, SYMBOLS) if (huffman->counts[symbol]) add_in_group(&huffman->total, huffman->counts[symbol]);
}

PHASE void try_scales(IN_GROUP Huffman *huffman, uint member)
{
    EACH_IN_GROUP(trial, SCALES) {
        float scale = huffman->scales[trial] = scale_of(trial, huffman->total);
        uint needed = 0;
        for (uint symbol = 0; symbol < SYMBOLS; symbol++) needed += share_of(huffman->counts[symbol], scale);
        huffman->needed[trial] = needed;
    }
}

PHASE void share_out(IN_GROUP Huffman *huffman, uint member)
{
    uint best = 0;
    for (uint trial = 1; trial < SCALES; trial++) best += huffman->needed[trial] <= CODE_SPACE;
    float scale = huffman->scales[best];
    EACH_IN_GROUP(symbol, SYMBOLS) huffman->shares[symbol] = share_of(huffman->counts[symbol], scale);
    if (!member) huffman->best = best;
}

// Decoders refuse a code that leaves space unused. What is spare doubles any shares that it suffices for. It always
// comes out even, being a multiple of the least share.
PHASE void use_up_the_space(IN_GROUP Huffman *huffman, uint member)
{
    if (member) return;
    uint spare = CODE_SPACE - huffman->needed[huffman->best];
    for (uint symbol = 0; spare; symbol = symbol + 1 < SYMBOLS ? symbol + 1 : 0) {
        uint share = huffman->shares[symbol];
        if (share <= spare) huffman->shares[symbol] = 2 * share, spare -= share;
    }
}

// RFC 1951 lays the shares out from the largest down, and equal ones in order. A code says where its share begins.
PHASE void assign_codes(IN_GROUP Huffman *huffman, uint member)
{
    EACH_IN_GROUP(symbol, SYMBOLS) {
        uint share = huffman->shares[symbol], length = code_length(share), start = 0;
        for (uint other = 0; other < SYMBOLS; other++)
            start += huffman->shares[other] + (other < symbol) > share ? huffman->shares[other] : 0;
        huffman->codes[symbol] = code_of(reversed(start >> (LONGEST_CODE - length), length), length);
    }
}
