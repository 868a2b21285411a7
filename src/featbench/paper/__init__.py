"""The first job: hold the paper's grid to its bands."""
