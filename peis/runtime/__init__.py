"""The space on asyncio: members, subscriptions, actions, saved tuples and components."""
