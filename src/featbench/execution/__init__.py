"""Ways to map `attempt` over cases: in this process, in local workers or on a cluster."""
