"""NumPy and SciPy code that generated modules copy in."""
