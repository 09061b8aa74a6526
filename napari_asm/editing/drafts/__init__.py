"""An outline being edited, as a value: its edits, and their history."""
