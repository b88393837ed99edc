"""Each field's types, as plain data. Every process may load these, so they stand apart and import nothing."""
