"""A store as a service: the HTTP API, the dashboard, and the client that a `Study` uses to reach them."""
