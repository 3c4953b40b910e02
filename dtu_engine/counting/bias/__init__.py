"""Learning how degraded and how unspliced each library is, and allowing for it. docs/quality.md has the model."""
