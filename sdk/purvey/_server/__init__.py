"""Runs the plugin process and its gRPC service. Only this package knows the protobuf messages."""
