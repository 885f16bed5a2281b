"""The `tilebrot` command."""
