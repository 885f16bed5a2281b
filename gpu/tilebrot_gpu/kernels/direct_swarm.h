// The lists of samples that a work-item of the direct loop keeps, laid out so that vectors load from them.
#pragma once
#include "direct_steps.h"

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

#define ORBITS(room) \
    real1 x[room], y[room], c_x[room], c_y[room]; part1 derivative[PARTS][DERIVATIVE ? room : 1]; uint sample[room]

// Each sample has a mark, a value from earlier in its orbit. Coming back to it shows a cycle.
typedef struct { ORBITS(ROOM); real1 mark_x[ROOM], mark_y[ROOM]; int size; } Swarm;
typedef struct { ORBITS(WIDTH); int count[WIDTH]; int size; } Escapees;

#define complex_at(list, x, y, index) \
    ((Complex){load_real((list)->x + SLOT(index)), load_real((list)->y + SLOT(index))})

#define copy_orbit(from, index, to, place)                                                           \
    do {                                                                                             \
        (to)->x[SLOT(place)] = (from)->x[SLOT(index)];                                               \
        (to)->y[SLOT(place)] = (from)->y[SLOT(index)];                                               \
        (to)->c_x[SLOT(place)] = (from)->c_x[SLOT(index)];                                           \
        (to)->c_y[SLOT(place)] = (from)->c_y[SLOT(index)];                                           \
        (to)->sample[SLOT(place)] = (from)->sample[SLOT(index)];                                     \
        EACH_PART (to)->derivative[each_part][SLOT(place)] = (from)->derivative[each_part][SLOT(index)]; \
    } while (0)

INLINE void put(Swarm *swarm, int index, Orbit orbit)
{
    store_real(orbit.z.x, swarm->x + SLOT(index));
    store_real(orbit.z.y, swarm->y + SLOT(index));
    EACH_PART store_part(orbit.derivative[each_part], swarm->derivative[each_part] + SLOT(index));
}

#define LOAD_ORBITS(list, first)                                                                     \
    Orbit orbit[GROUPS];                                                                             \
    Complex c[GROUPS];                                                                               \
    EACH_GROUP {                                                                                     \
        int index = (first) + group * LANES;                                                         \
        orbit[group] = (Orbit){complex_at(list, x, y, index)};                                       \
        c[group] = complex_at(list, c_x, c_y, index);                                                \
        EACH_PART orbit[group].derivative[each_part] = load_part((list)->derivative[each_part] + SLOT(index)); \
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
