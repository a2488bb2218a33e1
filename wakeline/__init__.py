"""What vessels are doing, what they are and where they went, from AIS reports. It needs no Java.

>>> import wakeline
>>> wakeline.analyse("archive/", gap_h=12).events  # doctest: +SKIP
"""

from wakeline import shadowing  # isort: skip

shadowing.refuse()

from pipeline.alerts.reports import Reports  # noqa: E402
from pipeline.alerts.rule_files import rule  # noqa: E402
from pipeline.errors import UserError  # noqa: E402
from wakeline.api import analyse, label  # noqa: E402
from wakeline.results import Results, open  # noqa: E402

__all__ = ["Reports", "Results", "UserError", "analyse", "label", "open", "rule"]
