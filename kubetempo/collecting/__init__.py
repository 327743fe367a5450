"""The rows of inventories, kept current in the active watcher's memory.

A `Collection` holds one target's rows, and a `Table` those that an inventory exports. The
`Collector` keeps one of each for every target and inventory in the `Catalogs`.
"""
