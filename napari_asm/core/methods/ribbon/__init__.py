"""What `cascade` does for a thin object that bends freely, such as a worm, which no linear shape model can coil.

Its midline is traced by dynamic programming over places and directions, and the midlines of an image are chosen
together so that they explain its foreground once.
"""
