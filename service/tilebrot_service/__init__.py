"""The HTTP service and the command line. Knows nothing of OpenCL."""
