"""The .par files of Fractint and of its successor, Iterated Dynamics."""
