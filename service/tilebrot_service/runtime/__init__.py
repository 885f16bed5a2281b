"""Processes, sockets and connections: how the service starts, runs and stops."""
