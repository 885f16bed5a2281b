// Visits every cell of a piece, whatever its shape, from a launch range that is always the same.
// On a CPU (SWEEP_COLUMNS == 1) a work-item takes whole rows; on a GPU neighbours take neighbouring cells.
#pragma once

#define EACH_ROW(row, rows) for (uint row = get_global_id(1); row < (rows); row += get_global_size(1))
#define EACH_COLUMN(column, columns) \
    for (uint column = SWEEP_COLUMNS == 1 ? 0 : get_global_id(0); column < (columns); column += SWEEP_COLUMNS)
