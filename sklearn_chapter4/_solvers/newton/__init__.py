"""Newton's method for every smooth loss. Start reading at `loop.py`."""
