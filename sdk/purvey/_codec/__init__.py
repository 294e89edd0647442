"""Validates, loads, dumps and compares wire values by their shapes."""
