"""From attributes to the numbers that a learner or a distance works on."""
