"""The provider's operations, as functions on plain requests."""
