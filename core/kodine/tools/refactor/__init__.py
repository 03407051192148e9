"""The tools that change code by symbol, and the report of what any write has broken."""
