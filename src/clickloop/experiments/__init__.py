"""Choose pins, and test them against the champion."""
