"""From validated fields to the parts of a file: the plan, admission, deadlines and the cache."""
