"""The frames of reference that every robot has, by their names in ROS's tf."""

MAP, ODOM, BASE = "map", "odom", "base_link"
