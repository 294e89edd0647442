"""Validates, loads, dumps and compares wire values by their shapes.

A wire value is data as the engine sends it (`_values.model`). A shape describes a type that an author declared
(`_types.shapes`), and a record is the shape of a model. In this package, `inputs` and `state` usually name shapes.
"""
