"""One module per agent: the only code that knows a vendor's paths or field names."""
