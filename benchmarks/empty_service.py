"""A FastAPI route that does nothing: the yardstick for cached tiles."""

from fastapi import FastAPI, Response

app = FastAPI()


@app.get("/")
async def nothing() -> Response:
    return Response()
