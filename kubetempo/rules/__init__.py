"""Pure functions: everything that can be decided without asking a server."""
