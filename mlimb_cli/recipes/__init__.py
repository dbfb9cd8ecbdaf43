"""What users can ask for: options, the tables of methods, SPECs. Nothing here imports NumPy."""
