"""Tilebrot from Python: a client of the service, and the posters, exports and videos that are made with it."""
