"""What every route uses: the application, access, and reading and answering requests."""
