"""Bytes, tables and folders of arrays. Nothing here knows any biology."""
