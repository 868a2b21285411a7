"""The families of formulas that a search draws from, one to a file.

A family only proposes formulas. `screen` scores them, and `selection` chooses among them.
"""
