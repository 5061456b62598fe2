"""The law: a constant plus a few products of named quantities."""
