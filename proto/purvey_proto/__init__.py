"""Holds the gRPC messages of the Pulumi provider protocol. This package is internal to purvey."""
