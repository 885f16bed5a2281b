"""Deep zoom: reference orbits, the tables that skip along them, and the search for minibrots."""
