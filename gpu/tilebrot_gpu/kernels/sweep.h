// Visits every cell of a piece, whatever its shape, from a launch range that is always the same.
// On a CPU a work-item takes whole rows; on a GPU neighbours take neighbouring cells.
#pragma once

typedef struct { uint column, row, columns, rows; } Sweep;

#define this_sweep() ((Sweep){get_global_id(0), get_global_id(1), get_global_size(0), get_global_size(1)})
#define EACH_ROW(each, count) for (uint each = sweep.row; each < (count); each += sweep.rows)
#if ON_CPU
#define EACH_COLUMN(each, count) \
    _Pragma("clang loop vectorize(assume_safety)") for (size_t each = 0; each < (count); each++)
#else
#define EACH_COLUMN(each, count) for (uint each = sweep.column; each < (count); each += sweep.columns)
#endif
