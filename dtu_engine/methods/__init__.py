"""The statistical methods, one to a file. `dtu_engine.catalog.entries.methods` lists them."""
