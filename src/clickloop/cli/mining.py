"""Commands that mine the signals."""

COMMANDS = ()
