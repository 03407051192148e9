; The captures are explained in ../binder.py.

(class_definition name: (_) @name) @definition.class
(object_definition name: (_) @name) @definition.class
(package_object name: (_) @name) @definition.namespace
(trait_definition name: (_) @name) @definition.interface
(enum_definition name: (_) @name) @definition.enum
(full_enum_case name: (_) @name) @definition.class
(simple_enum_case name: (_) @name) @definition.variable
(type_definition name: (_) @name) @definition.type
(function_definition name: (_) @name (#eq? @name "this")) @definition.constructor
(function_definition name: (_) @name) @definition.function
(function_declaration name: (_) @name) @definition.function
(given_definition name: (_) @name) @definition.variable
(class_parameter name: (_) @name) @definition.variable
(val_declaration name: (_) @name) @definition.variable
(var_declaration name: (_) @name) @definition.variable
(template_body (_ pattern: [(identifier) @name (identifiers (_) @name) (tuple_pattern (identifier) @name)]) @definition.variable)
(compilation_unit (_ pattern: [(identifier) @name (identifiers (_) @name) (tuple_pattern (identifier) @name)]) @definition.variable)

(extends_clause [(type_identifier) (generic_type) (stable_type_identifier)] @base)

(call_expression function: (identifier) @call)
(generic_function function: (identifier) @call)
(field_expression field: (identifier) @call)
(infix_expression operator: (identifier) @call)
(instance_expression [(type_identifier) @call (generic_type (type_identifier) @call)])
