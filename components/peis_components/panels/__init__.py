"""What each field shows in the console. A console needs none of the fields' libraries, so these stand apart."""
