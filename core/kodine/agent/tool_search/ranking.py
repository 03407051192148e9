"""Ranks tools for a few words by BM25, with the terms and synonyms that search_code uses."""

from collections import Counter
from collections.abc import Sequence

from kodine.index.retrieval.files import SATURATION, rarity
from kodine.index.retrieval.query_terms import weigh_terms, with_synonyms
from kodine.index.terms import terms_in
from kodine.tools.base import AnyTool

_NAME_COUNT, _ARGUMENT_COUNT = 3, 0.5
"""What a term counts for in a tool's name, and in its arguments. In its description it is 1."""
_LENGTH_EFFECT = 0.5
"""BM25's b: how much a long definition is held back."""
_LEAST_SHARE = 1 / 3
"""A tool that scores less than this share of the best is no match."""


def rank(query: str, tools: Sequence[AnyTool]) -> list[AnyTool]:
    """The tools that match the query, the best first."""
    if not tools:
        return []
    counts = [_term_counts(tool) for tool in tools]
    lengths = [sum(count.values()) for count in counts]
    average = sum(lengths) / len(lengths) or 1
    scores = [0.0] * len(tools)
    for term, weight in with_synonyms(weigh_terms(query, query)).items():
        holders = [number for number, count in enumerate(counts) if term in count]
        weight *= rarity(len(holders), len(tools))
        for number in holders:
            damping = SATURATION * (1 - _LENGTH_EFFECT + _LENGTH_EFFECT * lengths[number] / average)
            scores[number] += weight * counts[number][term] / (counts[number][term] + damping)
    least = max(scores) * _LEAST_SHARE
    best_first = sorted(range(len(tools)), key=lambda number: -scores[number])
    return [tools[number] for number in best_first if scores[number] > least]


def _term_counts(tool: AnyTool) -> dict[str, float]:
    title = (tool.relayed or {}).get("title", "")
    arguments = []
    for name, schema in tool.input_schema().get("properties", {}).items():
        arguments.append(name)
        if isinstance(schema, dict):
            arguments += [str(schema.get("description", "")), str(schema.get("enum", ""))]
    counts: dict[str, float] = {}
    for text, worth in (
        (tool.name, _NAME_COUNT),
        (f"{title} {tool.description}", 1),
        (" ".join(arguments), _ARGUMENT_COUNT),
    ):
        for term, count in Counter(terms_in(text)).items():
            counts[term] = counts.get(term, 0) + count * worth
    return counts
