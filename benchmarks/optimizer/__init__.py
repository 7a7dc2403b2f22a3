"""How many trials, and how much time, our samplers need beside their peers."""
