"""The base of every model that describes a part of `kodine.json`."""

from pydantic import BaseModel, ConfigDict


class Section(BaseModel):
    """Unknown keys are kept, so that loading can warn about them.

    The docstring under a field describes it in the reference pages. `scripts/generate.py` reads
    those, since parsing this source at every start would slow the server down.
    """

    model_config = ConfigDict(extra="allow", frozen=True, defer_build=True)
