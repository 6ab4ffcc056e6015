"""How a tool or a route is declared, and the schemas and reference that follow from its declaration."""
