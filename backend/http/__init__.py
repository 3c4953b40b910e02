"""The web application around the routes: the gate that requests pass, and the form of errors."""
