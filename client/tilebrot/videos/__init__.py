"""Videos that zoom into a place."""
