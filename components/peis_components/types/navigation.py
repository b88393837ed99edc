"""The maps that a robot makes as it drives."""

TYPES = {
    "Navigability": {
        "parent": "OccupancyGrid",
        "about": "for one robot: 100 at an obstacle, and 99 where it would touch one; `blind` says why it cannot see",
    },
    "CleanedArea": {"parent": "Grid", "about": "true where the floor is clean"},
}
