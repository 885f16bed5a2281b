"""Finding the OpenCL devices, with no driver loaded into the process that asks."""
