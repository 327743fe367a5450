"""Acting: every read that decides something, and every write."""
