"""The part that runs in a device's worker process, where OpenCL is loaded."""
