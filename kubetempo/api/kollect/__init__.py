"""The kinds of an inventory, compatible with Kollect's."""
