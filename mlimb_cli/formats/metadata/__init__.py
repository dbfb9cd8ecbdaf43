"""What a data file says about itself: which columns are labels, and what was done to it."""
