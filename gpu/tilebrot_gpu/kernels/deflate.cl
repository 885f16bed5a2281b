// Compresses each finished band of colours into deflate blocks (RFC 1951) that end on a byte and refer to no others.
//
// Once filtered, a picture of this kind is runs of one difference with single pixels between, and a search for other
// matches gains under 1%. So a pixel that differs from the last is sent as literals, and a run as a match one pixel
// back. A work-group takes a band: it fits a code to a sample, each work-item measures its part, and then each writes
// where the parts before it end. A CPU's group is one work-item, which need not measure.
#include "filter.h"
#include "huffman.h"

#define END_OF_BLOCK 256
#define LONGEST_MATCH 258
#define SAMPLED_SPANS 256
#define ADLER_MODULUS 65521
#define GOLDEN_RATIO 0x9E3779B9u // its fraction, in 32 bits
#define png_filter(row) ((row) ? 2 : 1) // Up, or Sub
#define lowest_lane(bits) (popcount(~(bits) & ((bits) - 1)) % SPAN) // or 0, if there is none
#define CLUSTER 32 // work-items whose lengths are summed together

// A band begins with this.
typedef struct {
    uint adler, length; // of the bytes that the blocks hold
} StreamHead;

typedef struct {
    Huffman huffman;
    Code runs[LONGEST_MATCH / 3 + 1];           // for each count of pixels
    uint lengths[DEFLATE_GROUP];                // of each work-item's part, in bits
    uint clusters[DEFLATE_GROUP / CLUSTER + 1]; // their sums
    uint adler_low, adler_high;
    uint start; // of the band
} Shared;

// One work-item's part of a band.
typedef struct {
    global Piece *piece;
    Filtered filtered;
    uint member, first, stop; // its number in the group, and its spans
    uint before;              // the bits of the parts before it
    global uint *last_word;   // which it leaves for another to complete,
    uint last_bits;           // and what it must then add there
} Part;

typedef enum { COUNTING, MEASURING, WRITING } Pass;

typedef struct {
    IN_GROUP Shared *shared;
    global uint *word; // the next to be filled
    ulong waiting;     // bits that do not fill it yet
    uint length;       // how many those are; when measuring, how many there have been
} Writer;

// At most 32 bits. A work-item stores the words that it completes, with zeros for the bits that are another's.
INLINE void put(Writer *writer, uint bits, uint length, const Pass pass)
{
    if (pass == WRITING) writer->waiting |= (ulong)bits << writer->length;
    writer->length += length;
    if (pass != WRITING) return;
    if (DEFLATE_GROUP == 1 || writer->length >= 32) *writer->word = writer->waiting; // a CPU does best with no branch
    writer->word += writer->length / 32;
    writer->waiting >>= writer->length & 32;
    writer->length %= 32;
}

INLINE void put_both(Writer *writer, Code first, Code second, const Pass pass)
{
    put(writer, bits_of(first) | bits_of(second) << length_of(first), length_of(first) + length_of(second), pass);
}

INLINE uint extra_bits(uint match) { return match == LONGEST_MATCH ? 0 : highest_lane((match - 3) | 4) - 2; }

INLINE uint match_symbol(uint match)
{
    uint extra = extra_bits(match);
    return match == LONGEST_MATCH ? SYMBOLS - 1 : END_OF_BLOCK + 1 + 4 * extra + ((match - 3) >> extra);
}

// The length's code, its extra bits, and one bit that says whether the distance is 3 bytes or 4.
INLINE Code match_code(IN_GROUP const Huffman *huffman, uint match, uint distance)
{
    Code code = huffman->codes[match_symbol(match)];
    uint extra = extra_bits(match), rest = ((match - 3) & ((1 << extra) - 1)) | (distance - 3) << extra;
    return code_of(bits_of(code) | rest << length_of(code), length_of(code) + extra + 1);
}

INLINE Code literal(Writer *writer, uint symbol, const Pass pass)
{
    if (pass != COUNTING) return writer->shared->huffman.codes[symbol];
    add_in_group(&writer->shared->huffman.counts[symbol], 1);
    return 0;
}

INLINE Code short_run(Writer *writer, uint pixels, const uint channels, const Pass pass)
{
    if (pass != COUNTING) return writer->shared->runs[pixels];
    return pixels ? literal(writer, match_symbol(pixels * channels), pass) : 0;
}

// Puts all of a run but its last match, whose code it returns. A run may be empty.
INLINE Code run(Writer *writer, uint pixels, const uint channels, const Pass pass)
{
    const uint most = LONGEST_MATCH / channels;
    for (; pixels > most; pixels -= most) put_both(writer, short_run(writer, most, channels, pass), 0, pass);
    return short_run(writer, pixels, channels, pass);
}

// A run belongs to the span in which it ends, and ends with its row at the latest.
INLINE void walk_pixels(Writer *writer, const Frame *frame, Filtered filtered, uint first, uint stop,
                        const uint channels, const Pass pass)
{
    if (first >= stop) return;
    uint row = first / filtered.across, span = first % filtered.across, run_start = 0;
    if (span) {
        uint before = first - 1;
        while (!filtered.spans[before].changes) before--;
        run_start = before * SPAN + highest_lane(filtered.spans[before].changes) + 1;
    }
    for (uint index = first; index < stop; index++) {
        if (!span) {
            if (frame->scanlines) put_both(writer, literal(writer, png_filter(row), pass), 0, pass);
            run_start = index * SPAN;
        }
        uint changes = filtered.spans[index].changes, next_within = lowest_lane(changes);
        uint next_pixel = *difference_at(filtered, index, next_within);
        while (changes) {
            uint place = index * SPAN + next_within, pixel = next_pixel;
            changes &= changes - 1;
            next_within = lowest_lane(changes);
            next_pixel = *difference_at(filtered, index, next_within); // early, since a GPU takes long over it
            Code repeats = run(writer, place - run_start, channels, pass);
            put_both(writer, repeats, literal(writer, pixel & 255, pass), pass);
            put_both(writer, literal(writer, pixel >> 8 & 255, pass), literal(writer, pixel >> 16 & 255, pass), pass);
            if (channels == 4) put_both(writer, literal(writer, pixel >> 24, pass), 0, pass);
            run_start = place + 1;
        }
        if (++span == filtered.across) {
            uint row_end = row++ * filtered.across * SPAN + frame->columns;
            put_both(writer, run(writer, row_end - run_start, channels, pass), 0, pass);
            span = 0;
        }
    }
}

INLINE void walk(Writer *writer, const Frame *frame, Filtered filtered, uint first, uint stop, const Pass pass)
{
    if (frame->channels == 3) walk_pixels(writer, frame, filtered, first, stop, 3, pass);
    else walk_pixels(writer, frame, filtered, first, stop, 4, pass);
}

// The head of a block with its own codes. Their lengths are sent in 4 bits each.
INLINE void put_block_head(Writer *writer, const Pass pass)
{
    IN_GROUP const Code *codes = writer->shared->huffman.codes;
    put(writer, 4, 3, pass);                                                // not the last block; dynamic codes
    put(writer, (SYMBOLS - 257) | (4 - 1) << 5 | (19 - 4) << 10, 14, pass); // how many lengths of each kind follow
    put(writer, 0, 3 * 3, pass);                                            // the codes for repeats are not used
    for (uint length = 0; length < 16; length++) put(writer, 4, 3, pass);
    for (uint first = 0; first < SYMBOLS; first += 8) { // a word at a time, since the whole group waits for this
        uint count = min(SYMBOLS - first, 8u), lengths = 0;
        UNROLLED for (uint each = 0; each < 8; each++)
            if (each < count) lengths |= reversed(length_of(codes[first + each]), 4) << 4 * each;
        put(writer, lengths, 4 * count, pass);
    }
    for (uint distance = 1; distance <= 4; distance++) put(writer, reversed(distance >= 3, 4), 4, pass);
}

// An empty stored block brings the stream to a whole byte. Returns the place just after it.
INLINE global uchar *put_block_end(Writer *writer)
{
    put_both(writer, writer->shared->huffman.codes[END_OF_BLOCK], code_of(0, 3), WRITING);
    put(writer, 0, -writer->length % 8, WRITING);
    put(writer, 0xFFFF0000, 32, WRITING);
    global uchar *end = (global uchar *)writer->word + writer->length / 8;
    put(writer, 0, 32, WRITING); // completes the last word
    return end;
}
#define MOST_END_WORDS 4

INLINE uint row_length(const Frame *frame) { return frame->scanlines + frame->columns * frame->channels; }

PHASE void clear(IN_GROUP Shared *shared, const Part *part)
{
    const Frame frame = part->piece->frame;
    uint member = part->member;
    EACH_IN_GROUP(symbol, SYMBOLS) shared->huffman.counts[symbol] = 0;
    EACH_IN_GROUP(cluster, DEFLATE_GROUP / CLUSTER + 1) shared->clusters[cluster] = 0;
    if (member) return;
    shared->huffman.total = 1; // the end of the block
    shared->adler_low = 1, shared->adler_high = frame.rows * row_length(&frame);
    shared->start = part->piece->slice.band;
}

PHASE void count_a_sample(IN_GROUP Shared *shared, const Part *part)
{
    const Frame frame = part->piece->frame;
    Writer writer = {shared, 0, 0, 0};
    uint member = part->member, spans = part->filtered.count, samples = min(spans, (uint)SAMPLED_SPANS);
    EACH_IN_GROUP(sample, samples) {
        uint scattered = (sample * GOLDEN_RATIO >> 16) % (spans / samples); // or all might lie in one column
        uint index = sample * spans / samples + scattered;
        walk(&writer, &frame, part->filtered, index, index + 1, COUNTING);
    }
}

// Adler-32's low half sums the bytes, and its high half each byte times its distance from the end.
PHASE void add_to_adler(IN_GROUP Shared *shared, const Part *part)
{
    const Frame frame = part->piece->frame;
    Filtered filtered = part->filtered;
    uint row = part->first / filtered.across, span = part->first % filtered.across;
    ulong low = 0, high = 0;
    for (uint index = part->first; index < part->stop; index++) {
        uint from_row = (frame.rows - row) * row_length(&frame);
        uint from_span = from_row - frame.scanlines - span * SPAN * frame.channels;
        uint filter = frame.scanlines && !span ? png_filter(row) : 0;
        Span each = filtered.spans[index];
        low += filter + each.sum;
        high += filter * from_row + (ulong)each.sum * from_span - each.moment;
        if (++span == filtered.across) span = 0, row++;
    }
    add_in_group(&shared->adler_low, (uint)(low % ADLER_MODULUS));
    add_in_group(&shared->adler_high, (uint)(high % ADLER_MODULUS));
}

PHASE void code_runs(IN_GROUP Shared *shared, const Part *part)
{
    uint member = part->member, channels = part->piece->frame.channels;
    EACH_IN_GROUP(pixels, LONGEST_MATCH / channels + 1)
        shared->runs[pixels] = pixels ? match_code(&shared->huffman, pixels * channels, channels) : 0;
}

PHASE void measure(IN_GROUP Shared *shared, const Part *part)
{
    const Frame frame = part->piece->frame;
    Writer writer = {shared, 0, 0, 0};
    if (!part->member) put_block_head(&writer, MEASURING);
    walk(&writer, &frame, part->filtered, part->first, part->stop, MEASURING);
    shared->lengths[part->member] = writer.length;
    add_in_group(&shared->clusters[part->member / CLUSTER], writer.length);
}

// A round's bands are packed together, so that one short transfer fetches them all.
PHASE void find_place(IN_GROUP Shared *shared, Part *part, global uint *streams_taken)
{
    uint member = part->member, before = 0;
    for (uint cluster = 0; cluster < member / CLUSTER; cluster++) before += shared->clusters[cluster];
    for (uint other = member / CLUSTER * CLUSTER; other < member; other++) before += shared->lengths[other];
    part->before = before;
    uint words = (before + shared->lengths[member]) / 32 + MOST_END_WORDS;
    if (member == DEFLATE_GROUP - 1) shared->start = atomic_add(streams_taken, (uint)sizeof(StreamHead) + 4 * words);
}

PHASE void write_part(IN_GROUP Shared *shared, Part *part, global uchar *streams)
{
    const Frame frame = part->piece->frame;
    global StreamHead *head = (global StreamHead *)(streams + shared->start);
    // Counted in bytes, since Mesa 22 loses an offset that is added after the cast.
    uint first_word = shared->start + sizeof(StreamHead) + part->before / 32 * sizeof(uint);
    Writer writer = {shared, (global uint *)(streams + first_word), 0, part->before % 32};
    if (!part->member) put_block_head(&writer, WRITING);
    walk(&writer, &frame, part->filtered, part->first, part->stop, WRITING);
    if (part->member == DEFLATE_GROUP - 1) {
        part->piece->tally.stream_start = shared->start;
        part->piece->tally.stream_bytes = put_block_end(&writer) - (global uchar *)head;
        head->adler = shared->adler_high % ADLER_MODULUS << 16 | shared->adler_low % ADLER_MODULUS;
        head->length = frame.rows * row_length(&frame);
    }
    part->last_word = writer.word, part->last_bits = writer.waiting;
}

#define THEN(phase) if (wanted) { phase; } wait_for_group()

kernel __attribute__((reqd_work_group_size(DEFLATE_GROUP, 1, 1)))
void deflate(global Piece *pieces, global ulong *memory, global uchar *streams)
{
    IN_GROUP Shared room;
    IN_GROUP Shared *volatile shared = &room; // or its address is compiled into the phases, which crashes PoCL
    global Piece *piece = pieces + get_global_id(2);
    const Frame frame = piece->frame;
    bool wanted = frame.channels && ready_to_shade(piece);
    Filtered filtered = filtered_of(&frame, place_of(uint, memory, piece->slice.elements));
    uint member = get_local_id(0);
    uint first = filtered.count * member / DEFLATE_GROUP, stop = filtered.count * (member + 1) / DEFLATE_GROUP;
    Part part = {piece, filtered, member, first, stop, 0, 0, 0};
    THEN(clear(shared, &part));
    THEN(count_a_sample(shared, &part); add_to_adler(shared, &part));
    THEN(sum_counts(&shared->huffman, member));
    THEN(try_scales(&shared->huffman, member));
    THEN(share_out(&shared->huffman, member));
    THEN(use_up_the_space(&shared->huffman, member));
    THEN(assign_codes(&shared->huffman, member));
    THEN(code_runs(shared, &part));
#if DEFLATE_GROUP > 1
    THEN(measure(shared, &part));
    THEN(find_place(shared, &part, &pieces->tally.streams_taken));
#endif
    THEN(write_part(shared, &part, streams));
    if (part.last_bits) atomic_or(part.last_word, part.last_bits);
}
