"""Reads annotations into shapes, the descriptions of types that the schema, decoding, encoding and diffs all use."""
