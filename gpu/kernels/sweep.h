// Visits every cell of a piece, whatever its shape, from a launch range that is always the same.
// On a CPU a work-item takes whole rows; on a GPU neighbours take neighbouring cells.
#pragma once

typedef struct { uint column, row, columns, rows; } Sweep;

#define this_sweep() ((Sweep){get_global_id(0), get_global_id(1), get_global_size(0), get_global_size(1)})
#define EACH_ROW(each, count) for (uint each = sweep.row; each < (count); each += sweep.rows)
#define EACH_COLUMN(each, count) \
    for (uint each = ON_CPU ? 0 : sweep.column; each < (count); each += ON_CPU ? 1 : sweep.columns)
