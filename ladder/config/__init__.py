"""The operator's settings and our limits, which are read before Django starts."""
