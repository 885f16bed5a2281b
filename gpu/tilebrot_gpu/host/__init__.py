"""The part that runs in an HTTP process: it cuts jobs into pieces and hands them to workers."""
