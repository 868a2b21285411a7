"""The gate on other stacks: a git revision for `--against`, and other releases for `scan`."""
