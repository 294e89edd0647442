"""Records the members that the decorators register, then reads and checks them to make a package."""
