"""Which features are tested. `dtu_engine.catalog.entries.filters` lists the filters that users choose from."""
