"""The temperature that a model gets when the agent names none."""

import re

# The first match wins. None leaves it to the server: those models reject a temperature,
# or their makers advise against changing it.
_FAMILY_TEMPERATURES: tuple[tuple[str, float | None], ...] = (
    (r"(^|/)(o\d|gpt-([5-9]|\d\d)(?!\d*-turbo))|gemini-[3-9]|kimi-k[2-9]|deepseek-reasoner", None),
    (r"qwen|qwq|deepseek-r1", 0.55),
)


def default_temperature(model_name: str) -> float | None:
    for family, temperature in _FAMILY_TEMPERATURES:
        if re.search(family, model_name, re.IGNORECASE):
            return temperature
    return 0.0
