"""People as members of an ecology, and what each agent can and may do."""
