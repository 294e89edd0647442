"""Runs components and methods on Pulumi's Python runtime. Only this package imports `pulumi` at module level."""
