"""Generates source code and documentation from schemas and templates. This package is internal to purvey."""
