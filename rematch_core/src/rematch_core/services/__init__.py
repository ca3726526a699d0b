"""What the core offers to plugins and does not use itself: model calls and processes."""
