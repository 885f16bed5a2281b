"""Kalles Fraktaler's .kfr files, which Tilebrot reads and writes."""
