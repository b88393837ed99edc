"""Rooms, who is in them, alarms, and things that open or switch."""
