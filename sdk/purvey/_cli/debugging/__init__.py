"""Adds tracing, reloading and breakpoints to the provider that `purvey dev` serves."""
