"""The values that pass between the roles and the stores. They do no I/O."""
