"""Logs and metrics, and the counters that HTTP processes share."""
