"""The statistical methods, one to a file. `dtu_engine.catalog.methods` lists them."""
