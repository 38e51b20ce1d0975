"""What Carl remembers of a connected shop. Everything here runs inside the caller's transaction."""
