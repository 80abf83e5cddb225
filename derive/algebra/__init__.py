"""Bounded symbolic tools: signs, integrals, sums and inverses. None of them calls a general solver."""
