"""Write Pulumi providers as typed Python classes."""
