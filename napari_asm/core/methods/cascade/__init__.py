"""The default method: find the object, regress its shape from coarse to fine, then refine its border."""
