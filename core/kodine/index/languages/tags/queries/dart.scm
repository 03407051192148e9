; The captures are explained in ../binder.py. This grammar puts a body beside its signature.

(class_definition name: (_) @name) @definition.class
(mixin_declaration (identifier) @name) @definition.class
(extension_type_declaration name: (_) @name) @definition.class
(extension_declaration name: (_) @name) @definition.namespace
(enum_declaration name: (_) @name) @definition.enum
(enum_constant name: (_) @name) @definition.variable
(type_alias "typedef" . (type_identifier) @name . ["=" (type_parameters)]) @definition.type
(type_alias (type_identifier) @name . (formal_parameter_list)) @definition.type

((method_signature [
  (constructor_signature (identifier) @name . (formal_parameter_list))
  (factory_constructor_signature (identifier) @name . (formal_parameter_list))
]) @definition.constructor . (function_body) @body)
(declaration [
  (constructor_signature (identifier) @name . (formal_parameter_list))
  (constant_constructor_signature (identifier) @name . (formal_parameter_list))
  (redirecting_factory_constructor_signature (identifier) @name . (formal_parameter_list))
]) @definition.constructor
((method_signature [
  (function_signature name: (_) @name) (getter_signature name: (_) @name)
  (setter_signature name: (_) @name) (operator_signature (binary_operator) @name)
]) @definition.function . (function_body) @body)
(declaration [
  (function_signature name: (_) @name) (getter_signature name: (_) @name) (setter_signature name: (_) @name)
]) @definition.function
([
  (function_signature name: (_) @name) (getter_signature name: (_) @name) (setter_signature name: (_) @name)
] @definition.function . (function_body) @body)
(program (function_signature name: (_) @name) @definition.function)

(declaration (initialized_identifier_list (initialized_identifier . (identifier) @name))) @definition.variable
(declaration (static_final_declaration_list (static_final_declaration . (identifier) @name))) @definition.variable
(program (initialized_identifier_list (initialized_identifier . (identifier) @name) @definition.variable))
(program (static_final_declaration_list (static_final_declaration . (identifier) @name) @definition.variable))

(superclass (type_identifier) @base)
(mixins (type_identifier) @base)
(interfaces (type_identifier) @base)
(mixin_declaration (type_identifier) @base)

((identifier) @call . (selector (argument_part)))
((selector (_ (identifier) @call)) . (selector (argument_part)))
((unconditional_assignable_selector (identifier) @call) . (selector (argument_part)))
((cascade_selector (identifier) @call) . (argument_part))
(new_expression (type_identifier) @call)
(const_object_expression (type_identifier) @call)
