"""The smallest location files, to which a test adds settings."""

from tilebrot_service.locations import read_locations

KFR = "Re: 0.25\nIm: 0.5\nZoom: 2\nIterations: 100\n"
F3 = 'location.real = "0.25"\nlocation.imag = "0.5"\nlocation.zoom = "2"\n'


def par(settings):
    return f"Entry {{ reset {settings} }}"


def only(text):
    """The location in a file that has one."""
    (location,) = read_locations(text if isinstance(text, bytes) else text.encode())
    return location
