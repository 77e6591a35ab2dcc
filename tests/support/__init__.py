"""Cases, tables and oracles that several test files share."""
