// The kernels that follow either loop, as one program.
#include "pack.cl"
#include "shade.cl"
