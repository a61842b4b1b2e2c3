"""Clinical logic, from pixels to a triaged result. No I/O."""
