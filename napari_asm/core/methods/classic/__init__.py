"""The methods of van Ginneken et al. 2002 and Behiels et al. 1999."""
