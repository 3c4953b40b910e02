"""Completing an annotation with the isoforms that alignments show."""
