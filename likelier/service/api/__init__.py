"""The HTTP API. Each route turns a request into one call of the library, which holds the rules."""
