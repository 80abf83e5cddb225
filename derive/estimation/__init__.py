"""Maximum likelihood: estimators in closed form, a numeric search where there are none, and both applied to data."""
