"""The one description of a formula, from which kernels, orbits, schemas and file readers all follow."""
