"""From scores to labels: where to cut."""
