"""Works out edits to code, and what they break. It writes nothing and knows no permissions."""
