"""Writes a package's definitions as a Pulumi package schema."""
