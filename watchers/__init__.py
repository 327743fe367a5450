"""Which workflow a change concerns. Watchers signal; they never write to a cluster."""
