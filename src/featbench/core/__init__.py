"""A case, its result, and the one function from the first to the second."""
