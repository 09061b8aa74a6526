"""Running one task on many items: in this process, on all cores, or on a Dask cluster.

A task is a picklable callable `task(item, progress)`. Every runner yields the results in the items' order. For an
item that ends the process that runs it, the result is the caller's `crashed(item)`.
"""
