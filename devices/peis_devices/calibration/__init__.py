"""Works out where a fixed camera is and how its lens bends, from AprilTags on the floor."""
