"""The exports that Next.js, SvelteKit and Remix look up by name in the files of their routes."""

import re

from kodine.index.languages.typescript.frameworks.base import WebFramework
from kodine.index.syntax.declarations import PUBLIC, Declaration

_METHODS = "GET HEAD POST PUT PATCH DELETE OPTIONS"
_NAMES_BY_FILE = {
    r"\+(?:page|layout|server)(?:\.server)?": (
        f"{_METHODS} fallback load actions entries prerender ssr csr trailingSlash config"
    ),
    r"src/hooks(?:\.server|\.client)?": "handle handleError handleFetch init reroute transport",
    r"app/(?:.*/)?(?:page|layout|route)": (
        f"{_METHODS} metadata generateMetadata viewport generateViewport generateStaticParams "
        "dynamic dynamicParams revalidate fetchCache runtime preferredRegion maxDuration"
    ),
    r"pages/.*": "getServerSideProps getStaticProps getStaticPaths config",
    r"middleware": "middleware config",
    r"app/(?:root|routes/.*)": (
        "loader clientLoader action clientAction meta links headers handle shouldRevalidate "
        "ErrorBoundary HydrateFallback"
    ),
}
_FILES_AND_NAMES = [
    (re.compile(rf"(?:^|/){file}\.[cm]?[jt]sx?$"), frozenset(names.split()))
    for file, names in _NAMES_BY_FILE.items()
]


class RouteFiles(WebFramework):
    """Tells a rename and a deletion that such an export is needed under its name."""

    def has_unnamed_uses(self, symbol: Declaration) -> bool:
        if symbol.parent.kind != "module" or not symbol.traits & PUBLIC:
            return False
        path = symbol.unit.path
        return any(symbol.name in names and file.search(path) for file, names in _FILES_AND_NAMES)
