"""Files that hold a script and a template: the components of Vue and Svelte."""

from dataclasses import replace

from kodine.index.languages.typescript import TYPESCRIPT
from kodine.index.syntax.language import Language, dotted_path

VUE = replace(
    TYPESCRIPT,
    name="Vue",
    suffixes=(".vue",),
    support_class="kodine.index.languages.components.support:VueSupport",
)
SVELTE = replace(
    TYPESCRIPT,
    name="Svelte",
    suffixes=(".svelte",),
    support_class="kodine.index.languages.components.support:SvelteSupport",
    module_path=dotted_path,
)
COMPONENTS: tuple[Language, ...] = (VUE, SVELTE)
