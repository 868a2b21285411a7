"""Judging the rows that were added to a table, once its code has been judged on the old ones."""
