"""Every rule that a reply is held to, and the classifier of posts that call for care."""
