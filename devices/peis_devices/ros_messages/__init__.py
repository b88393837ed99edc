"""ROS messages as typed values, for a live robot and for a bag alike. Nothing here imports ROS."""
