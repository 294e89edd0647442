"""Runs authors' code: threads and the shared loop, cancellation, clients, logs and tracebacks."""
