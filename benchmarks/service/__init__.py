"""The service on loopback: a round trip, asks beside a fit, the page of a large study, and a soak with kills."""
