"""The journal, which every supervisor keeps: decisions, availability, requests and printed lines."""
