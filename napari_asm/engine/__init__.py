"""The engine: a process that another program, such as the 3D Slicer module, drives over a pipe.

Each line in is a JSON request: `number`, `do` (a public method of `EngineFront`) and that method's arguments. Each line
out is the whole state. Points are the indices of the image that was sent: (row, col) or (z, y, x).
"""
