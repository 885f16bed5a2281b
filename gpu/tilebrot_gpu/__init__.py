"""Rendering on OpenCL devices. Knows nothing of HTTP."""
