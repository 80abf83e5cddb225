"""What follows once the test of two hypotheses is derived: the criteria, and the questions that courses ask."""
