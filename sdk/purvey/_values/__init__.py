"""Wire values as Python data, with no knowledge of the types that authors declare."""
