; The captures are explained in ../binder.py. Of two patterns that match the same text, the first wins.

(class name: [(constant) @name (scope_resolution scope: (_)? @container name: (_) @name)]) @definition.class
(module name: [(constant) @name (scope_resolution scope: (_)? @container name: (_) @name)]) @definition.namespace
(method name: (identifier) @name (#eq? @name "initialize")) @definition.constructor
(method name: [(identifier) @name (constant) @name (operator) @name (setter (_) @name)]) @definition.function
(singleton_method name: [(identifier) @name (constant) @name (operator) @name (setter (_) @name)]) @definition.method
; As in `private def run`.
(call !receiver arguments: (argument_list . (method name: (identifier) @name) @body .)) @definition.function
(alias name: [(identifier) (simple_symbol)] @name) @definition.function
(call !receiver method: (identifier) @_macro arguments: (argument_list . (simple_symbol) @name)
  (#any-of? @_macro "define_method" "alias_method" "scope")) @definition.function
(call !receiver method: (identifier) @_macro arguments: (argument_list (simple_symbol) @name)
  (#match? @_macro "^[cm]?attr_(reader|writer|accessor)$")) @definition.variable
(call !receiver method: (identifier) @_macro arguments: (argument_list . (simple_symbol) @name)
  (#any-of? @_macro "belongs_to" "has_one" "has_many" "has_and_belongs_to_many")) @definition.variable
(assignment left: (constant) @name) @definition.variable

(superclass [(constant) (scope_resolution)] @base)
(call !receiver method: (identifier) @_macro arguments: (argument_list [(constant) (scope_resolution)] @base)
  (#any-of? @_macro "include" "prepend" "extend"))

(identifier) @call
(super) @super
(call receiver: [(constant) @call (scope_resolution name: (_) @call)] method: (identifier) @_new (#eq? @_new "new"))
(method_parameters [(identifier) @local (_ name: (identifier) @local)])
(block_parameters (identifier) @local)
(exception_variable (identifier) @local)
(left_assignment_list (identifier) @local)
(assignment left: (identifier) @local)
[(simple_symbol) (instance_variable) (class_variable)] @reference
