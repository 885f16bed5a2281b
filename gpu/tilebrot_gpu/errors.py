"""The ways in which a job can fail. Messages are written for the person who sent the request."""


class RefusedError(Exception):
    """The job asks for something that this service cannot give, so trying again will not help."""

    def __init__(self, field: str, detail: str) -> None:
        super().__init__(field, detail)
        self.field = field
        self.detail = detail


class BusyError(Exception):
    """Too much other work of this kind is waiting, so trying again soon will help."""


class DeviceError(Exception):
    """A device or its worker failed while it held the job."""


class NoDeviceError(Exception):
    """No OpenCL device can serve. The message says what to install or choose."""
