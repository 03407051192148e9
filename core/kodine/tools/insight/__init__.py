"""Tools that look at the project as a whole: its map, its problems, and the reach of a change."""
