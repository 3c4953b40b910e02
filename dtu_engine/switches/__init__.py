"""What each change in usage does to the RNA and the protein, and what the changes have in common."""
