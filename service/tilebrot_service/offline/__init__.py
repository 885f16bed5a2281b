"""Posters and videos: long jobs that are clients of /v1/render."""


class JobError(Exception):
    """The job cannot go on. The message is for the person who started it."""
