; The captures are explained in ../binder.py.

(function_definition name: (_) @name) @definition.function
(program (variable_assignment name: (variable_name) @name) @definition.variable)
(program (variable_assignments (variable_assignment name: (variable_name) @name)) @definition.variable)
(program (declaration_command (variable_assignment name: (variable_name) @name)) @definition.variable)

(command_name (word) @call)
; These commands take code in quotes.
(command name: (_) @_command argument: [(raw_string) @reference (string (string_content) @reference) (concatenation (raw_string) @reference)]
  (#any-of? @_command "trap" "eval" "alias" "bash" "sh" "zsh" "xargs"))
