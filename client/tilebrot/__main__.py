"""`python -m tilebrot` is the `tilebrot` command, which belongs to the service's package."""

import runpy

if __name__ == "__main__":
    runpy.run_module("tilebrot_service", run_name="__main__", alter_sys=True)
