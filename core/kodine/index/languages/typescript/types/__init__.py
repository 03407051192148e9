"""TypeScript's rules for types that are worked out from other types.

The rules call each other, so they form one class, of which each module adds a layer: `algebra`,
`members`, `signatures`, `fitting`, `reduction`, `narrowing`, `calling` and `evaluation`.
"""
