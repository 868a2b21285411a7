"""What featbench keeps on disk: results, bands and settings."""
