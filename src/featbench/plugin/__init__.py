"""The pytest plugin. Only `hooks` loads in runs that do not use featbench."""
