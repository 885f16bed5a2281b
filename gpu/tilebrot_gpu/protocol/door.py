"""How a pool reaches a worker that another process looks after.

It is for Linux. Windows cannot pass sockets this way, and macOS may lose one whose sender closes it before it arrives.
"""

import mmap
import os
import select
import socket
from contextlib import suppress

from tilebrot_gpu.protocol import messages


class Door:
    """It outlives every worker and pool, and goes to each among the arguments that start it.

    A pool knocks by passing in one end of a new channel. Knocks wait until a worker answers them, so a pool need not
    know whether one is starting, or being replaced. The first byte on the channel then brings the buffer of bands.
    """

    def __init__(self) -> None:
        self._outside, self.inside = socket.socketpair()

    def knock(self) -> socket.socket:
        ours, theirs = socket.socketpair()
        with theirs:
            socket.send_fds(self._outside, [b"\0"], [theirs.fileno()])
        return ours

    def answer(self, bands: int | None, first: messages.Report) -> socket.socket:
        """For one knock, with the descriptor of the buffer of bands if there is a worker."""
        _, [descriptor], *_ = socket.recv_fds(self.inside, 1, 1)
        channel = socket.socket(fileno=descriptor)
        with suppress(ConnectionError):  # the pool has gone, which reading will show
            socket.send_fds(channel, [b"\0"], [] if bands is None else [bands])
            channel.sendall(messages.framed([first]))
        return channel

    def turn_away(self, error: Exception) -> None:
        """Answers all who wait, when a worker could not be started."""
        while select.select([self.inside], [], [], 0)[0]:
            self.answer(None, messages.Failed(0, error)).close()


def bands_from(channel: socket.socket) -> memoryview:
    """Once a knock has been answered. The buffer is empty if no worker did that."""
    _, descriptors, *_ = socket.recv_fds(channel, 1, 1)
    if not descriptors:
        return memoryview(bytes(messages.BANDS_START))
    try:
        return memoryview(mmap.mmap(descriptors[0], 0))
    finally:
        os.close(descriptors[0])
