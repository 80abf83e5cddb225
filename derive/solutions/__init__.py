"""What `solve` returns, one class for each kind of problem."""
