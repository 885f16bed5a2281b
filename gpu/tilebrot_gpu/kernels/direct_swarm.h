// The lists of samples that a work-item of the direct loop keeps, laid out so that vectors load from them.
#pragma once
#include "complex.h"

#define WIDTH (LANES * GROUPS)
#define BLOCK (BLOCK_COLUMNS * BLOCK_ROWS)
#define EACH_GROUP UNROLLED for (int group = 0; group < GROUPS; group++)
#if BLOCK == 1
#define ROOM 1
#define SLOT(index) 0 // lets the compiler keep the swarm in registers
#else
#define ROOM (BLOCK + WIDTH)
#define SLOT(index) (index)
#endif

#define ORBITS(room) real1 x[room], y[room], c_x[room], c_y[room]; coarse1 dx[room], dy[room]; uint sample[room]

// Each sample has a mark, a value from earlier in its orbit. Coming back to it shows a cycle.
typedef struct { ORBITS(ROOM); real1 mark_x[ROOM], mark_y[ROOM]; int size; } Swarm;
typedef struct { ORBITS(WIDTH); int count[WIDTH]; int size; } Escapees;

#define z_at(list, index) ((Complex){load_real((list)->x + SLOT(index)), load_real((list)->y + SLOT(index))})
#define c_at(list, index) ((Complex){load_real((list)->c_x + SLOT(index)), load_real((list)->c_y + SLOT(index))})
#define derivative_at(list, index) \
    ((CoarseComplex){load_lanes((list)->dx + SLOT(index)), load_lanes((list)->dy + SLOT(index))})

#define copy_orbit(from, index, to, place)                     \
    do {                                                       \
        (to)->x[SLOT(place)] = (from)->x[SLOT(index)];         \
        (to)->y[SLOT(place)] = (from)->y[SLOT(index)];         \
        (to)->c_x[SLOT(place)] = (from)->c_x[SLOT(index)];     \
        (to)->c_y[SLOT(place)] = (from)->c_y[SLOT(index)];     \
        (to)->sample[SLOT(place)] = (from)->sample[SLOT(index)]; \
        if (DERIVATIVE) {                                      \
            (to)->dx[SLOT(place)] = (from)->dx[SLOT(index)];   \
            (to)->dy[SLOT(place)] = (from)->dy[SLOT(index)];   \
        }                                                      \
    } while (0)

INLINE void put(Swarm *swarm, int index, Complex z, CoarseComplex derivative)
{
    store_real(z.x, swarm->x + SLOT(index));
    store_real(z.y, swarm->y + SLOT(index));
    if (DERIVATIVE) {
        store_lanes(derivative.x, swarm->dx + SLOT(index));
        store_lanes(derivative.y, swarm->dy + SLOT(index));
    }
}

#define LOAD_ORBITS(list, first)                                                  \
    Complex z[GROUPS], c[GROUPS];                                                 \
    CoarseComplex derivative[GROUPS];                                             \
    EACH_GROUP {                                                                  \
        z[group] = z_at(list, (first) + group * LANES);                           \
        c[group] = c_at(list, (first) + group * LANES);                           \
        derivative[group] = derivative_at(list, (first) + group * LANES);         \
    }

INLINE void move_sample(Swarm *swarm, int from, int to)
{
    copy_orbit(swarm, from, swarm, to);
    swarm->mark_x[SLOT(to)] = swarm->mark_x[SLOT(from)];
    swarm->mark_y[SLOT(to)] = swarm->mark_y[SLOT(from)];
}

INLINE void drop(Swarm *swarm, uint lanes, int first)
{
    for (; lanes; lanes ^= highest_bit(lanes)) move_sample(swarm, --swarm->size, first + highest_lane(lanes));
}

// Brent's way of finding cycles: the marks move up at doubling intervals.
INLINE void move_marks(Swarm *swarm)
{
    for (int index = 0; index < swarm->size; index++) {
        swarm->mark_x[SLOT(index)] = swarm->x[SLOT(index)];
        swarm->mark_y[SLOT(index)] = swarm->y[SLOT(index)];
    }
}
