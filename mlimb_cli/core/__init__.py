"""General tools that know nothing of labels: matrices, threads, neighbours, solvers."""
