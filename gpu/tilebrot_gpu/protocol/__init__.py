"""What passes between an HTTP process and its workers."""
