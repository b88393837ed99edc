"""Components: their ports, their lifecycle, their leases and the one host that runs them."""
