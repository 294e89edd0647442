"""Reads, checks and compares Pulumi package schemas. This package is internal: only the command line is public."""
