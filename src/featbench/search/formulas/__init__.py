"""Formulas: how they are parsed, computed, written out and exported."""
