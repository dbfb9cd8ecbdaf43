"""What users can ask for: options, the tables of methods, SPECs. Help gets no NumPy from here."""
