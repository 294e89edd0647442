"""The plugin process and its gRPC service. Only this package knows the wire messages."""
