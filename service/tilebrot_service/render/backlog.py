"""Tells, from what recent renders cost, which of those that wait will not be done in time."""

from collections import deque

LEAST_EVIDENCE, MOST_EVIDENCE = 3, 32  # renders


class Backlog:
    """For renders of one class. It learns only from those that had to wait, and only while some still do."""

    def __init__(self, seconds: float) -> None:
        self.seconds = seconds  # the most work that may be ahead of a render
        self._costs: deque[tuple[int, float]] = deque(maxlen=MOST_EVIDENCE)

    def learn(self, samples: int, device_seconds: float) -> None:
        self._costs.append((samples, device_seconds))

    def places(self, waiting: list[int]) -> int:
        """How many of these renders, given by their samples and the oldest first, may go on waiting."""
        if not waiting:
            self._costs.clear()
        if len(self._costs) >= LEAST_EVIDENCE:
            samples, seconds = map(sum, zip(*self._costs, strict=True))
            ahead = 0
            for place, size in enumerate(waiting):
                if ahead * seconds > self.seconds * samples:
                    return place
                ahead += size
        return len(waiting)
