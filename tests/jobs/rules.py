"""A user's rules, for the jobs under test."""

import wakeline


@wakeline.rule("brisk", lasting_min=20, severity="low", reason="It kept up over 10 knots.")
def brisk(r):
    return r.sog > 10


@wakeline.rule("broken")
def broken(r):
    return r.no_such_column > 0
