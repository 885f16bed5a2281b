// A chain of multiply-adds, to compare a device's speed in doubles with its speed in floats.
#pragma OPENCL EXTENSION cl_khr_fp64 : enable

#define CHAIN(type)                                                      \
    kernel void type##_chain(global float *results, float factor)        \
    {                                                                    \
        type value = get_global_id(0);                                   \
        _Pragma("unroll 64") for (int step = 0; step < 4096; step++)     \
            value = fma(value, (type)factor, (type)factor);              \
        results[get_global_id(0)] = value;                               \
    }

CHAIN(float)
CHAIN(double)
