"""The measurements behind `tilebrot bench`."""
