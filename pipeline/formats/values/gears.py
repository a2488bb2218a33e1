"""Fishing gears, from the words and the FAO (ISSCFG) codes that registers and logbooks use."""

import re
from functools import lru_cache

import pyarrow as pa

from pipeline.formats.values.arrays import is_text, nulls
from pipeline.formats.values.names import plain

# A gear -> its codes, and a pattern for its names without spaces. The first row that matches counts.
_GEARS = {
    "purse_seine": (
        "PS PS1 PS2 LA SUX",
        "purse|ringnet|lampara|surrounding|^(tuna)?seiners?$|cerco|senneur|coulissante|ringnot|snurp|围网",
    ),
    "trawl": (
        "OTB OTM OTT OTP OT PTB PTM PT TBB TBN TBS TB TM TMS TSP TX",
        "trawl|trål|dragger|chalut|arrast|schlepp|拖网",
    ),
    "seine": ("SB SV SDN SSC SPR SX", "seine|flyshoot|snurrev"),
    "longline": ("LL LLS LLD", "longlin|palangr|autolin|延绳"),
    "gillnet": (
        "GN GNS GND GNC GNF GTR GTN GEN",
        "gillnet|driftnet|setnet|trammel|tangl|^nett?(er)?s?$|maill|garn|刺网",
    ),
    "pots": ("FPO FPN FYK FSN FWR FAR FIX", "^pot|pots|pot$|trap|creel|fyke|casier|nasa|teine"),
    "dredge": ("DRB DRH DRM DRX HMD", "dredge|drague"),
    "troll": ("LTL", "troll"),
    "jig": ("", "jig"),
    "hook_and_line": ("LHP LHM LVT LX LP", "poleandline|poleline|handlin|hook|baitboat|rodandreel"),
    "other": ("LNP LNB LNS LN FCN FCO FG HAR MHI MPM MEL MPN MSP MDR MDV HMP HMX MIS", "liftnet|castnet|harpoon"),
}
GEARS = tuple(_GEARS)
_BY_CODE = {code: gear for gear, (codes, _) in _GEARS.items() for code in codes.split()}


@lru_cache(maxsize=4096)
def gears_in(text: str) -> tuple[str, ...]:
    """All that a text such as `OTB, PS` or `Otter trawls (bottom)` names."""
    return tuple(dict.fromkeys(filter(None, map(_gear, re.split(r"[,;/|+()]", text[:300])))))


def _gear(text: str) -> str | None:
    # A métier, such as OTB_DEF_70-99, begins with its gear.
    if gear := _BY_CODE.get(re.split(r"[\s_:-]", text.strip().upper())[0]):
        return gear
    return next((gear for gear, (_, names) in _GEARS.items() if re.search(names, plain(text))), None)


def gears(values: pa.Array | None, count: int) -> pa.Array:
    """Null where a value names no gear, or several."""
    if values is None or not (is_text(values.type) or pa.types.is_dictionary(values.type)):
        return nulls(count, pa.string())
    encoded = values if pa.types.is_dictionary(values.type) else values.cast(pa.string()).dictionary_encode()
    named = [gears_in(str(text)) for text in encoded.dictionary.to_pylist()]
    return pa.array([own[0] if len(own) == 1 else None for own in named], pa.string()).take(encoded.indices)
