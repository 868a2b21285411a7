"""The featbench command. Each subcommand imports what it needs, so that the rest start fast."""
