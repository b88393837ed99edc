"""`peis mcp`: the ecology as a server of the Model Context Protocol, for an assistant."""
