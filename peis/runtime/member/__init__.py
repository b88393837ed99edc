"""A member of an ecology: joining, tuples, calls and saving."""
