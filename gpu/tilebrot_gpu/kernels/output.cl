// The kernels that follow either loop, as one program.
#include "deflate.cl"
#include "pack.cl"
#include "shade.cl"
