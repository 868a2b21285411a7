"""The third job: find out which features are worth building."""
