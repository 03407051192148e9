"""Whether a request asks the model for its reasoning in readable form."""

from kodine.providers.messages import ModelRequest

SUMMARY_OPTION = "reasoningSummary"


def declines_summary(request: ModelRequest) -> bool:
    """Whether the user has turned readable reasoning off."""
    return request.options.get(SUMMARY_OPTION) in (False, "none", "off")


def summary_wish(request: ModelRequest) -> bool | None:
    """Whether to ask for it or to ask for none. None says nothing, to a service that refused."""
    return None if "no summary" in request.demands else not declines_summary(request)
