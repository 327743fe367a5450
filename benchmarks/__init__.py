"""Measures kubetempo against what the API server and Temporal can do bare, in the same run."""
