"""What can be done to a thing."""

TYPES = {
    "Act": {"shape": "boolean", "about": "something is done to a `thing`; true once it is"},
    "Pushing": {"parent": "Act", "about": "a thing is pushed out of the way"},
    "Opening": {"parent": "Act", "about": "a door or lid is opened"},
    "Closing": {"parent": "Act", "about": "a door or lid is closed"},
    "Emptying": {"parent": "Act", "about": "a bag or bin is emptied"},
    "Lifting": {"parent": "Act", "about": "a thing is lifted"},
    "Placing": {"parent": "Act", "about": "what a robot holds is put down `at` a place"},
    "Sitting": {"parent": "Act", "about": "a thing is sat on"},
    "Lying": {"parent": "Act", "about": "a thing is lain on"},
    "Supporting": {"parent": "Act", "about": "a thing bears what is put on it"},
    "Storing": {"parent": "Act", "about": "things are kept on the boards of a thing"},
    "Containing": {"parent": "Act", "about": "a thing holds what is poured into it"},
    "Rolling": {"parent": "Act", "about": "a thing is set rolling"},
    "Manipulator": {"about": "an arm or a gripper, whose component has the action `perform`"},
    "Bringing": {"parent": "Act", "about": "a thing is brought `to` a room, a named place or `x y`"},
    "Holding": {"parent": "Manipulator", "shape": "boolean", "about": "a gripper holds something"},
}
