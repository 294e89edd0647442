"""Carries out the provider's operations, as functions on plain requests that have no protobuf in them."""
