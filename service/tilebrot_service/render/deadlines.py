"""The 504 for work that passes its deadline."""

import asyncio
import contextlib
from collections.abc import AsyncIterator
from typing import Any

from tilebrot_service.errors import ProblemError


@contextlib.asynccontextmanager
async def deadline(seconds: float, advice: str) -> AsyncIterator[None]:
    """For work other than renders, whose deadlines the renderer keeps."""
    try:
        async with asyncio.timeout(seconds):
            yield
    except TimeoutError:
        raise _overdue(seconds, advice) from None


def overdue_render(seconds: float, progress: float | None) -> ProblemError:
    """`progress` is that of the reference orbit, if the render still waits for one."""
    if progress is None:
        return _overdue(seconds, "ask for fewer pixels or a lower maxIterations")
    advice = f"{progress:.0%} of the reference orbit is done and kept, so send the request again"
    return _overdue(seconds, advice, headers={"retry-after": "1"}, progress=progress)


def _overdue(seconds: float, advice: str, **more: Any) -> ProblemError:
    return ProblemError(504, f"The deadline of {seconds:g} s passed; {advice}", **more)
