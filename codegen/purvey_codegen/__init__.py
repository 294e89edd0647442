"""Writes source and text from schemas and templates. Internal to purvey."""
