"""From a case to its result, with no knowledge of pytest or processes."""
