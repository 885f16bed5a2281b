"""The search for a small copy of the set in a view. It runs in the orbit process."""
