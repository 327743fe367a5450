"""The commands that people ask questions with: `status`, `history`, `resync` and `plan`."""
