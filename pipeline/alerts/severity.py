"""The rules of severity. For each type of alert, the first rule that applies decides."""

from collections.abc import Callable
from typing import NamedTuple

from pipeline.alerts.cases import MERCHANT, SERVICE, Case
from pipeline.places.kinds import Kind

INFO, LOW, HIGH = "info", "low", "high"
NEAR_ZONE_M = 20_000
"""A fishing vessel steams this far in little more than an hour."""
_ALONGSIDE_M = 250
"""Between the aerials of two large ships that lie side by side, with the approach averaged in."""
_ONE_SPOT_M, _TERRITORIAL_M = 1000, 12 * 1852
_APPROACHES_M = 45_000
"""Where the water is too deep to anchor, ships wait adrift up to two hours from the pilot."""
_ATTENDANTS = frozenset(("passenger ship", "special craft"))
"""What the crew and supply boats of an oil field or a wind farm declare."""
_FACTORY_MMSIS = frozenset((1193046, 123456789, 987654321, *(digit * 111111111 for digit in range(10))))
_GLITCH_H = 0.5
_FISHER = "fishing vessel"


class Rule(NamedTuple):
    severity: str
    applies: Callable[[Case], object]
    reason: str
    """A format string, in which `c` is the case."""


def _always(_: Case) -> bool:
    return True


RULES: dict[str, tuple[Rule, ...]] = {
    "gap": (
        Rule(INFO, lambda c: c.withdrawn, "Reports that came late showed that it was not silent for so long."),
        Rule(INFO, lambda c: c.is_inshore or c.kind in (Kind.PORT, Kind.MARINA), "It fell silent {c.where}."),
        Rule(INFO, lambda c: c.elsewhere, "Its MMSI went on reporting from another position."),
        Rule(INFO, lambda c: c.faint, "It was heard only briefly or faintly before it fell silent."),
        Rule(INFO, lambda c: c.fading, "Its signal faded before it was lost, as at the edge of a receiver's range."),
        Rule(INFO, lambda c: c.outage, "The feed heard hardly any other vessel in the area either."),
        Rule(
            INFO,
            lambda c: c.others_lost >= 2 and not (c.covered or (c.abrupt and c.soon_back)),
            "It left the feed's range where {c.others_lost} other vessels were lost too.",
        ),
        Rule(
            HIGH,
            lambda c: c.craft == _FISHER and c.closed_zone and (c.neighbours or c.is_unexplained),
            "A well-heard fishing vessel fell silent near the closed zone {c.closed_zone}.",
        ),
        Rule(
            LOW,
            lambda c: c.craft == _FISHER and c.neighbours,
            "A fishing vessel fell silent {c.offshore}, while its neighbours were heard.",
        ),
        Rule(
            INFO,
            lambda c: c.craft == "yacht" and not c.soon_back,
            "It is a yacht, whose weak transmitter is soon out of range and may be switched off.",
        ),
        Rule(LOW, lambda c: c.covered, "A {c.craft} fell silent {c.offshore}, where the feed hears others well."),
        Rule(
            LOW,
            lambda c: c.is_unexplained,
            "A well-heard {c.craft} fell silent {c.offshore} without fading, and was back within a day.",
        ),
        Rule(INFO, _always, "The feed hears few vessels where it was going, so it may have left its range."),
    ),
    "loitering": (
        Rule(INFO, lambda c: c.is_sheltered, "It was slow {c.where}."),
        Rule(
            INFO,
            lambda c: c.craft in SERVICE or c.craft in _ATTENDANTS,
            "It is a {c.craft}, which is often slow at its work or ahead of its timetable.",
        ),
        Rule(INFO, lambda c: c.craft == "yacht", "It is a yacht, which may be becalmed or angling."),
        Rule(
            LOW,
            lambda c: c.craft == _FISHER and c.closed_zone,
            "A fishing vessel drifted near the closed zone {c.closed_zone}.",
        ),
        Rule(INFO, lambda c: c.craft == _FISHER, "It is a fishing vessel, which drifts by its gear or for the night."),
        Rule(
            INFO, lambda c: c.moved_m < _ONE_SPOT_M, "It held its position, as vessels do at a work site or at anchor."
        ),
        Rule(
            INFO, lambda c: c.port_m < _APPROACHES_M, "It drifted off a port, as ships do while they wait for a berth."
        ),
        Rule(LOW, _always, "A {c.craft} drifted {c.offshore}, away from any port or known anchorage."),
    ),
    "encounter": (
        Rule(INFO, lambda c: c.withdrawn, "Reports that came late showed that the two did not meet as it seemed."),
        Rule(INFO, lambda c: c.is_sheltered, "They lay together {c.where}."),
        Rule(INFO, lambda c: c.crafts & SERVICE, "A {c.craft} and a {c.other_craft} lie together in their daily work."),
        Rule(INFO, lambda c: c.crafts == {"yacht"}, "Both are yachts, which keep each other company."),
        Rule(
            HIGH,
            lambda c: _FISHER in c.crafts and c.crafts & MERCHANT,
            "A {c.craft} met a {c.other_craft} {c.offshore}, as for a transshipment.",
        ),
        Rule(
            HIGH,
            lambda c: c.crafts == {"tanker"} and c.separation_m < _ALONGSIDE_M,
            "Two tankers lay side by side {c.offshore}, as for a transfer of cargo.",
        ),
        Rule(
            INFO,
            lambda c: c.crafts & _ATTENDANTS and c.moved_m < _ONE_SPOT_M,
            "A {c.craft} and a {c.other_craft} held one spot, as supply and crew boats do at a work site.",
        ),
        Rule(
            INFO,
            lambda c: c.crafts == {_FISHER} and c.separation_m >= 100,
            "Two fishing vessels shared a ground, without coming alongside.",
        ),
        Rule(
            INFO,
            lambda c: c.crafts == {_FISHER} and c.moved_m < _ONE_SPOT_M and c.shore_m < _TERRITORIAL_M,
            "Two fishing vessels shared an anchor near the coast, as they do between tows.",
        ),
        Rule(LOW, _always, "A {c.craft} and a {c.other_craft} stayed {c.separation_m:.0f} m apart, {c.offshore}."),
    ),
    "type_mismatch": (
        Rule(INFO, lambda c: c.withdrawn, "With more of its track, it no longer contradicts its declared type."),
        Rule(
            HIGH,
            lambda c: c.behaves_as == _FISHER and c.fishes and c.craft not in SERVICE,
            "It declares itself a {c.craft}, but has been fishing.",
        ),
        Rule(LOW, _always, "It declares itself a {c.craft}, but moves like a {c.behaves_as}."),
    ),
    "zone_visit": (
        Rule(INFO, lambda c: c.began_before, "It was already in {c.zone} when it was first heard."),
        Rule(LOW, _always, "A {c.craft} entered {c.zone}."),
    ),
    "zone_fishing": (
        Rule(
            INFO, lambda c: c.kind in (Kind.PORT, Kind.MARINA), "It was slow {c.where}, which only looks like fishing."
        ),
        Rule(LOW, lambda c: c.craft in SERVICE, "A {c.craft} moved as if fishing in {c.zone}, which is closed."),
        Rule(HIGH, _always, "It fished in {c.zone}, which is closed to it."),
    ),
    "status_mismatch": (
        Rule(INFO, lambda c: c.nav_status in (0, 7, 8), "It lay still with its status left at {c.status}."),
        Rule(
            INFO,
            lambda c: c.craft in SERVICE or c.craft == "yacht",
            "It is a {c.craft}, whose crew seldom changes the status from {c.status}.",
        ),
        Rule(LOW, _always, "It was sailing while its status said {c.status}."),
    ),
    "false_position": (
        Rule(
            INFO,
            lambda c: c.is_inshore and (c.falsity == "scatter" or (c.falsity == "leap" and c.lasted_h < _GLITCH_H)),
            "Its position strayed {c.apart_km:,.0f} km and came back {c.where}, as with a receiver under a roof.",
        ),
        Rule(
            INFO,
            lambda c: c.falsity == "frozen" and c.lasted_h < _GLITCH_H,
            "Its position froze for some minutes and then leapt on, as when a receiver loses its fix.",
        ),
        Rule(
            LOW,
            lambda c: c.falsity == "frozen",
            "Its position froze for {c.lasted_h:.1f} hours under way, and then leapt to where it had got to.",
        ),
        Rule(LOW, lambda c: c.falsity == "ring", "Its position ran round a ring, lap after lap, as no ship sails."),
        Rule(LOW, _always, "Its position leapt {c.apart_km:,.0f} km away, faster than it could sail, and came back."),
    ),
    "shared_mmsi": (
        Rule(INFO, lambda c: c.mmsi in _FACTORY_MMSIS, "The MMSI is a factory setting, which many transponders keep."),
        Rule(HIGH, lambda c: c.apart_m >= 50_000, "Two vessels {c.apart_km:,.0f} km apart report under one MMSI."),
        Rule(LOW, _always, "One MMSI reports in turn from positions {c.apart_km:,.0f} km apart."),
    ),
}


def verdict(alert: str, case: Case) -> tuple[str, str]:
    """The severity and the reason."""
    rule = next(rule for rule in RULES[alert] if rule.applies(case))
    return rule.severity, rule.reason.format(c=case)
