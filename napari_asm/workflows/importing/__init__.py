"""The steps of an import: find, pair, gather, store, and show."""
