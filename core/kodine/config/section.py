"""The base of every model that describes a part of `kodine.json`."""

from pydantic import BaseModel, ConfigDict


class Section(BaseModel):
    """Unknown keys are kept, so that loading can warn about them."""

    model_config = ConfigDict(
        extra="allow", frozen=True, defer_build=True, use_attribute_docstrings=True
    )
