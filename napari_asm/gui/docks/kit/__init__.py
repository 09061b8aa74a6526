"""The parts that the docks are built from: theme, icons, small widgets, forms, tables and plots."""
