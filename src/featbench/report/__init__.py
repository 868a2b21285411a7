"""Results as text, Markdown and HTML. Nothing here trains."""
