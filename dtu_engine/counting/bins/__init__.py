"""The bin definitions. `dtu_engine.catalog.bins` lists them."""
