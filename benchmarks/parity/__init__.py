"""Gives an original and kubetempo the same manifests, and compares what they make of them."""
