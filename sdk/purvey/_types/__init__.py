"""Reads annotations, once, into the description that the schema, decoding, encoding and diffs share."""
