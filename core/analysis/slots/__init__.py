"""Is each block whole, and on which fork?"""
