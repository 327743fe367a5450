"""When to act: one short deterministic workflow per kind, all on the loop in `loop`."""
