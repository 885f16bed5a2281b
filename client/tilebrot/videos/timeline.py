"""Where each frame of a zoom lies. Frames are counted back from the last one, and depths outwards from it."""

import math
from typing import NamedTuple

from tilebrot.errors import Error


class Motion(NamedTuple):
    speed: float | None = 1.0  # doublings a second, between the eased ends
    duration: float | None = None  # seconds in all, in place of the speed
    hold: float = 0.0  # seconds on the last view
    ease: float = 0.0  # seconds at each end
    spin: float = 0.0  # degrees a second


class Pose(NamedTuple):
    depth: float  # how many doublings wider than the last frame
    angle: float  # how far its axes are turned from the last frame's, in degrees anticlockwise


class Timeline:
    def __init__(self, doublings: float, motion: Motion, fps: int) -> None:
        self.doublings = doublings
        self._held, self._eased = round(motion.hold * fps), round(motion.ease * fps)
        if motion.duration is None:
            assert motion.speed
            self._moves = max(round(doublings / motion.speed * fps) + self._eased, 2 * self._eased, 1)
        else:
            self._moves = round(motion.duration * fps) - self._held - 1
            if self._moves < max(2 * self._eased - 1, 1):
                raise Error("--duration is the whole video's, so it must be longer than --hold and twice --ease")
            self._eased = min(self._eased, self._moves // 2)
        self.frames = self._held + self._moves + 1
        self._full_moves = self._moves - self._eased  # an eased end covers half the ground
        self.turn = -motion.spin * self._full_moves / fps  # the first frame's angle

    def pose(self, frame: int) -> Pose:
        move = max(frame - self._held, 0)
        if 2 * move <= self._moves:
            done = self._covered(move) / self._full_moves
        else:
            done = 1 - self._covered(self._moves - move) / self._full_moves
        return Pose(self.doublings * done, self.turn * done)

    def stride(self, frame: int) -> float:
        """The doublings between a frame and its nearer neighbour that differs from it."""
        before, depth, after = (self.pose(min(each, self.frames - 1)).depth for each in (frame - 1, frame, frame + 1))
        return min(filter(None, (depth - before, after - depth)), default=math.inf)

    def _covered(self, moves: int) -> float:
        """So many moves from either end, in moves at full speed. The speed rises as the square of a sine."""
        if moves >= self._eased:
            return moves - self._eased / 2
        return moves / 2 - self._eased * math.sin(math.pi * moves / self._eased) / (2 * math.pi)
