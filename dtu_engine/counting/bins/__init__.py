"""The bin definitions. `dtu_engine.catalog.entries.bins` lists them."""
