"""Looking at entries, approving them, and changing them by hand."""
