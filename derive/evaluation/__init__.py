"""Formulas and generated modules at given values: in floats, in many digits or exactly."""
