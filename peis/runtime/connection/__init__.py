"""A member for code that has no event loop: plain scripts, IPython and Jupyter."""
