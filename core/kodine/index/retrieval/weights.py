"""What each kind of evidence adds to a score. A score is a sum, on the scale of a logarithm.

The two large tables were fitted to bug reports of Django alone, and rounded. `docs/search.md` has
the figures for other projects. Evidence from BM25 is scaled so that the best code has 1.
"""

from typing import Literal, NamedTuple

Category = Literal["code", "test", "text", "foreign"]
"""`text` is documentation, examples or configuration. `foreign` is generated or copied in."""

SHORTLIST = {
    "text": 1.0,
    "names": 0.4,
    "path": 0.4,
    "named": 0.3,
    "module": 0.3,
    "frame": 0.5,
    "quoted": 1.0,
}
"""Picks the files that are read, from what the store alone tells of them."""
SHORTLIST_SCALE = 7
"""A file's final score is about so many times its score for the shortlist."""

FILE = {
    "text": 4.1,
    "names": 1.75,
    "path": 1.9,
    "module": 1.4,
    "frame": 0.6,
    "has_frame": 0.9,
    "quoted": 0.3,
    "size": 0.28,
    "best_passage": 0.45,
    "tested": 1.3,
    "used": 1.1,
}
"""Orders the files. `tested` is what the best tests call, and `used` what the best files name."""

PASSAGE = {
    "text": 3.0,
    "rare_text": 3.4,
    "name": 1.6,
    "container": 1.3,
    "named": 1.2,
    "in_named": 1.7,
    "frame": 2.3,
    "quoted": 0.5,
    "phrases": 0.8,
    "called": 1.3,
}
"""Orders the passages of one file."""

SAME_FILE = 1.0
"""Holds back each further passage of a file, so that one file does not fill the answer."""
IN_WORKING_FOLDER = 2.0
"""For a file in the subfolder of the project that the caller works in."""


class Preferences(NamedTuple):
    """What a kind of query is taken to be after."""

    categories: dict[Category, float]
    """Added to a file's score."""
    function: float
    """Added to the score of a function, as against a class, a variable or other text."""
    named: float
    """Added for a definition that the query clearly names or quotes, and for its file."""


REPORT = Preferences(
    {"code": 0, "text": -7, "test": -8, "foreign": -7},
    function=3.5,
    named=0,
)
"""Documents and tests retell a report's words best, but the fault is in a function of the code."""
QUESTION = Preferences(
    {"code": 0, "text": -1.5, "test": -6, "foreign": -5},
    function=1.5,
    named=2.5,
)
ASKS_FOR: dict[Category, frozenset[bytes]] = {
    "test": frozenset(b"test tests tested spec specs fixture fixtures".split()),
    "text": frozenset(b"doc docs documentation documented readme guide changelog".split()),
}
"""A question with one of these words has that category treated like code."""
