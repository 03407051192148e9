; The captures are explained in ../binder.py. Of two patterns that match the same text, the first wins.

(function_declaration name: [(identifier) @name (dot_index_expression table: (_) @container field: (_) @name)]) @definition.function
(function_declaration name: (method_index_expression table: (_) @container method: (_) @name)) @definition.method
(variable_declaration (assignment_statement
  (variable_list . (identifier) @name .) (expression_list . (function_definition) @body))) @definition.function
(assignment_statement
  (variable_list . [(identifier) @name (dot_index_expression table: (_) @container field: (_) @name)] .)
  (expression_list . (function_definition) @body)) @definition.function
(field . name: (identifier) @name value: (function_definition) @body) @definition.function

; What `require` gives is defined elsewhere.
(chunk (variable_declaration (assignment_statement (variable_list (identifier) @name) (expression_list) @_value)
  (#not-match? @_value "^require\\b")) @definition.variable)
(chunk (assignment_statement
  (variable_list [(identifier) @name (dot_index_expression table: (_) @container field: (_) @name)])) @definition.variable)

(function_call name: [(identifier) @call (dot_index_expression field: (_) @call) (method_index_expression method: (_) @call)])
