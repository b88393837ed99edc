"""What a thing can serve as, from its shape alone, after Sutton and Stark's GRUFF."""
