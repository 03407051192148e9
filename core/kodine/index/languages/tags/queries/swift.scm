; The captures are explained in ../binder.py.

(class_declaration "enum" name: (type_identifier) @name) @definition.enum
(class_declaration name: (type_identifier) @name) @definition.class
(class_declaration "extension" . (user_type (type_identifier) @container . (type_identifier) @name .)) @definition.namespace
(class_declaration "extension" . (user_type . (type_identifier) @name . (type_arguments)? .)) @definition.namespace
(protocol_declaration name: (type_identifier) @name) @definition.interface
(typealias_declaration "typealias" . (type_identifier) @name) @definition.type
(associatedtype_declaration "associatedtype" . (type_identifier) @name) @definition.type
(function_declaration name: (simple_identifier) @name) @definition.function
(function_declaration name: _ @name (#match? @name "^[-+*/%=!<>&|^~?.]+$")) @definition.function
(protocol_function_declaration name: (simple_identifier) @name) @definition.function
(init_declaration "init" @name) @definition.constructor
(deinit_declaration "deinit" @name) @definition.method
(subscript_declaration "subscript" @name (computed_property) @body) @definition.method
(enum_entry name: (simple_identifier) @name) @definition.variable
(protocol_property_declaration (pattern (simple_identifier) @name)) @definition.variable
(source_file (property_declaration (pattern (simple_identifier) @name) (computed_property)? @body) @definition.variable)
(class_body (property_declaration (pattern (simple_identifier) @name) (computed_property)? @body) @definition.variable)
(enum_class_body (property_declaration (pattern (simple_identifier) @name) (computed_property)? @body) @definition.variable)

(inheritance_specifier (user_type) @base)

(call_expression . (simple_identifier) @call)
(call_expression . (navigation_expression (navigation_suffix (simple_identifier) @call)))
(call_expression . (prefix_expression (simple_identifier) @call))
(constructor_expression (user_type (type_identifier) @call))
[(line_str_text) (multi_line_str_text)] @reference
