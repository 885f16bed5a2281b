// Turns the outcomes of every finished piece into elements, one for each pixel, with no gaps between rows.
#include "colors.h"
#include "numbers.h"
#include "sweep.h"

enum { COUNT, SMOOTH, DISTANCE, COLOR, RECORD };

typedef struct {
    global const Outcome *outcomes;
    global const Slope *slopes;
    global const Palette *palette;
    global const Gamma *gamma;
    global void *elements;
    Paint paint;
    uint rows, columns, limit; // rows and columns of pixels
} Work;

#define is_undecided(count, limit) (((count) >= (limit)) & ((count) != INSIDE))
#define unescaped(type, count, paint) ((count) == INSIDE ? (type)((paint).inside) : (type)((paint).undecided))

INLINE void store_element(global void *elements, uint index, ulong bits, uint bytes)
{
    if (bytes == 4) ((global uint *)elements)[index] = bits;
    else if (bytes == 8) ((global ulong *)elements)[index] = bits;
    else if (bytes == 2) ((global ushort *)elements)[index] = bits;
    else ((global uchar *)elements)[index] = bits;
}

// Each call has constant choices, and becomes a tight loop of its own.
INLINE uint shade_numbers(Sweep sweep, const Work *work, const uint value, const uint bytes)
{
    uint undecided_pixels = 0;
    EACH_ROW(row, work->rows) EACH_COLUMN(column, work->columns) {
        uint index = row * work->columns + column;
        Outcome outcome = work->outcomes[index];
        undecided_pixels += is_undecided(outcome.count, work->limit);
        ulong bits = unescaped(ulong, outcome.count, work->paint);
        if (outcome.count < work->limit) {
            if (value == SMOOTH) bits = smooth_bits(outcome, bytes);
            if (value == DISTANCE) bits = distance_bits(work->slopes[index].log_distance, bytes);
            if (value == COUNT) bits = work->paint.floating ? float_bits(outcome.count, 0, bytes) : outcome.count;
        }
        store_element(work->elements, index, bits, bytes);
    }
    return undecided_pixels;
}

INLINE uint shade_records(Sweep sweep, const Work *work)
{
    uint undecided_pixels = 0;
    EACH_ROW(row, work->rows) EACH_COLUMN(column, work->columns) {
        uint index = row * work->columns + column;
        Outcome outcome = work->outcomes[index];
        undecided_pixels += is_undecided(outcome.count, work->limit);
        bool escaped = outcome.count < work->limit;
        store_record((global Record *)work->elements + index, outcome, work->slopes[index], escaped);
    }
    return undecided_pixels;
}

// The two members of LANES Outcomes or Slopes, as bits.
typedef struct {
    uints first, second;
} Members;

INLINE Members load_members(global const void *samples, uints indices, bool in_a_row)
{
    global const ulong *words = samples;
    WIDE(ulong) both = in_a_row ? load_lanes(words + lane_of(uint, indices, 0)) : gather_ulong(words, indices);
    return (Members){WIDE(convert_uint)(both), WIDE(convert_uint)(both >> 32)};
}

// The colours of LANES pixels. Shading and antialiasing work `in_light`, which plain colours are spared.
INLINE uints pixel_colors(const Work *work, uint row, uints columns, bool whole, const bool in_light, ints *undecided)
{
    const Paint *paint = &work->paint;
    uint side = in_light ? paint->antialias : 1;
    Light light = {{0, 0, 0}, 0};
    for (uint down = 0; down < side; down++) {
        for (uint across = 0; across < side; across++) {
            uints indices = ((row * side + down) * work->columns + columns) * side + across;
            Members outcomes = load_members(work->outcomes, indices, whole && side == 1);
            uints count = outcomes.first;
            uints color = palette_colors(paint, work->palette, count, WIDE(as_float)(outcomes.second));
            color = count < work->limit ? color : unescaped(uints, count, *paint);
            *undecided |= is_undecided(count, work->limit);
            if (!in_light) return color;
            floats shade = 1;
            if (paint->shading) {
                Members slopes = load_members(work->slopes, indices, whole && side == 1);
                shade = brightness(paint, WIDE(as_float)(slopes.first), WIDE(as_int)(slopes.second));
            }
            add_light(&light, color, count < work->limit ? shade : 1, work->gamma);
        }
    }
    return encoded_colors(&light, side * side, work->gamma);
}

INLINE uint shade_colors(Sweep sweep, const Work *work, const bool in_light)
{
    ints undecided_pixels = 0;
    EACH_ROW(row, work->rows) {
        global uint *elements = (global uint *)work->elements + row * work->columns;
        for (uint first = sweep.column * LANES; first < work->columns; first += sweep.columns * LANES) {
            // Lanes past the row's end repeat its last pixel.
            bool whole = first + LANES <= work->columns;
            uints columns = first + WIDE(as_uint)(lane_numbers());
            ints undecided = 0;
            const uints colors = pixel_colors(work, row, min(columns, work->columns - 1), whole, in_light, &undecided);
            undecided_pixels += undecided & (columns < work->columns) & 1;
            if (whole) store_lanes(colors, elements + first);
            else for (uint at = first; at < work->columns; at++) elements[at] = lane_of(uint, colors, at - first);
        }
    }
    return FOLD(PLUS, undecided_pixels);
}

KERNEL_BODY void shade_piece(Sweep sweep, global Piece *piece, global ulong *memory, global const Palette *palettes,
                             global const Gamma *gamma)
{
    if (!piece->grid.rows || !ready_to_shade(piece)) return;
    Work work = {
        place_of(Outcome, memory, piece->slice.outcomes),
        place_of(Slope, memory, piece->slice.slopes),
        palettes + piece->slice.palette,
        gamma,
        memory + piece->slice.elements,
        piece->paint,
        piece->frame.source_rows,
        piece->frame.source_columns,
        piece->slice.limit,
    };
    uint value = work.paint.value, bytes = piece->frame.element_bytes, undecided_pixels;
    if (value == COUNT) undecided_pixels = shade_numbers(sweep, &work, COUNT, bytes);
    else if (value == SMOOTH) undecided_pixels = shade_numbers(sweep, &work, SMOOTH, bytes);
    else if (value == DISTANCE) undecided_pixels = shade_numbers(sweep, &work, DISTANCE, bytes);
    else if (value == RECORD) undecided_pixels = shade_records(sweep, &work);
    else if (work.paint.shading || work.paint.antialias > 1) undecided_pixels = shade_colors(sweep, &work, true);
    else undecided_pixels = shade_colors(sweep, &work, false);
    if (undecided_pixels) atomic_add(&piece->tally.undecided_pixels, undecided_pixels);
}

kernel void shade(global Piece *pieces, global ulong *memory, global const Palette *palettes, global const Gamma *gamma)
{
    shade_piece(this_sweep(), pieces + get_global_id(2), memory, palettes, gamma);
}
