"""Limits the size and the depth of the documents that purvey reads."""

MAX_BYTES = 256 * 2**20
MAX_DEPTH = 64
TOO_DEEP = f"nested more than {MAX_DEPTH} levels deep"
