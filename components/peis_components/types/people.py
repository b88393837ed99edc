"""What a person is offered and asked, and who can do what."""

TYPES = {
    "Offers": {"shape": {"context": "text", "tasks": "list"}, "about": "the tasks that fit what a person is doing"},
    "Requests": {"shape": "list", "about": "what a person is being asked for: each one's `id` and `text`"},
    "Messages": {"shape": "list", "about": "what a person was told lately: each one's `text`, `state` and `problem`"},
    "Conversation": {
        "shape": {"said": "text", "reply": "text", "question": "text", "options": "list"},
        "about": "what a person last `said`, the `reply`, and the `options` of an open `question`",
    },
    "Abilities": {"shape": "any", "about": "what the agent or person that it is `of` can do, and with which body"},
    "Relations": {"shape": "list", "about": "the agents of which its owner can say what they can do with a thing"},
}
