"""Which features are tested. `dtu_engine.catalog.filters` lists the filters that users choose from."""
