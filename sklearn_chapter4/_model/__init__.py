"""The chapter itself, and the place to start reading: losses, penalty, problem."""
