"""What the user tells us of the cluster: leader schedules, node lists and an RPC server."""
