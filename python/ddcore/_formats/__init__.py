"""Image files: a module for each decoder, so that only those in use are loaded."""
