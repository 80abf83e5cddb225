"""Figures: computed once as data, then laid out and drawn with pgfplots or Matplotlib."""
