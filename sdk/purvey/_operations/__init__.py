"""Serves the RPCs on config, custom resources and functions. Each function takes an Operation and the request."""
