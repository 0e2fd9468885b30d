"""The kinds of Octavia: load balancers and their children."""
