"""The only two times that stand for no real moment. Any real time can be added to or taken from either."""

NEVER = -(2**60)
"""Before every report: the time of something that has not happened. Stored state holds this value."""
END_T = 2**62
"""After every report: the time of something that is still to come. To advance to it is to end the input."""
