"""The three wire formats for chat: how a request is written, and how an answer is read, whole or from a stream."""
