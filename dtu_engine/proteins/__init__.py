"""What isoforms code for: their sequences, reading frames and protein domains."""
