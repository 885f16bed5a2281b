// The loop as every tutorial has it, for `tilebrot bench` to measure against.
#if DOUBLES
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
typedef double number;
#else
typedef float number;
#endif

kernel void textbook(global int *counts, number left, number top, number spacing, int side, int limit)
{
    int column = get_global_id(0), row = get_global_id(1), count = 0;
    if (column >= side || row >= side) return;
    number c_x = left + (column + 0.5f) * spacing, c_y = top - (row + 0.5f) * spacing, x = c_x, y = c_y;
    for (; count < limit && x * x + y * y < 4; count++) {
        number next_x = x * x - y * y + c_x;
        y = 2 * x * y + c_y;
        x = next_x;
    }
    counts[row * side + column] = count;
}
