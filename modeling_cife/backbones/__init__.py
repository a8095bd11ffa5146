"""The base models that CIFE sits on."""
