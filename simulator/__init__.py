"""The pretended world: a structure as it was really built, its weather, its loads and its sensors."""
