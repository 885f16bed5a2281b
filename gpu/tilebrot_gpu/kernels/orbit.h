// A real number of a reference orbit, as deep/orbit.py describes it.
#pragma once
#include "extended.h"

typedef struct {
    real1 mantissa; // from 0.5 to 1 in size, or 0
    int exponent;   // TINIEST for 0
    int unused;
} Part;
