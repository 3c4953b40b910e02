"""The data folder: its database, its files, and their backup."""
