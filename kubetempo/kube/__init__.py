"""A thin Kubernetes client for plain dicts, and shared watches on top of it."""
