"""Looking at entries, and changing them by hand."""
