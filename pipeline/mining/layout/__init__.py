"""How baskets are laid out for the levels: by SQL on any engine, or by whole-array calls for large inputs on DuckDB."""
