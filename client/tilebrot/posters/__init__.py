"""Pictures and arrays of any size, written to a file piece by piece."""
