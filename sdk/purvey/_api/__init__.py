"""Defines the public classes that authors subclass, and the values that purvey passes to their code."""
