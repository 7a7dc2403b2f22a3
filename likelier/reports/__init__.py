"""Charts and HTML, shared by notebooks, the command line and the dashboard."""
