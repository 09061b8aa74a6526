"""The Workbench dock's own pages, menus and forms."""
