"""Showing results as text, Markdown and HTML. Nothing here fits a model."""
