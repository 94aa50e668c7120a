"""Tables and the report page, made from result tables alone."""
