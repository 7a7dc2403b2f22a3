"""The store: its speed beside the peers, and the fault run."""
